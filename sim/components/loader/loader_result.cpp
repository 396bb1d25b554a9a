#include "sim/components/loader/loader_result.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <tuple>

#include <fmt/format.h>

#include "models/units/readable.hpp"
#include "sim/components/loader/cursor.hpp"

namespace clustersim {
namespace {

std::string_view unit_of(HopKind kind) {
  if (kind == HopKind::cores) return "cores";
  return kind == HopKind::requests ? "requests_per_s" : "bytes_per_s";
}

std::string amount(HopKind kind, double value) {
  if (kind == HopKind::cores) return with_commas(std::ceil(value)) + " cores";
  if (kind == HopKind::requests) return with_commas(std::ceil(value)) + " requests/s";
  const bool link = kind <= HopKind::fabric_out || kind >= HopKind::wan_out;
  std::string bytes = readable(Bandwidth{value});
  if (!link) return bytes;
  const double gigabits = value / gigabits_per_second(1).si;
  return fmt::format(
      "{} or {} Gb/s", bytes,
      gigabits < 100 ? fmt::format("{:.4g}", gigabits) : with_commas(std::ceil(gigabits - 1e-6)));
}

/// Rounded up to the three digits that are printed, so that buying what the sentence says is enough.
std::string enough(HopKind kind, double value) {
  if (unit_of(kind) != "bytes_per_s" || value <= 0) return amount(kind, value);
  const double last_digit = std::pow(10, std::floor(std::log10(value)) - 2);
  return amount(kind, std::ceil(value / last_digit - 1e-9) * last_digit);
}

/// The others that a step without a wait would overload, which clearing `cleared` would only uncover.
std::string next_limits(const StorageMap& map, const Feed& feed, std::size_t cleared) {
  std::string text;
  const auto add = [&](const std::string& what) {
    text += (text.empty() ? ", together with " : " and ") + what;
  };
  for (HopId hop = 0; hop < map.hops(); ++hop) {
    const double needed = feed.needed()[hop];
    if (hop == cleared || needed <= map.hop_capacity(hop)) continue;
    add(fmt::format("{} for {}", enough(StorageMap::kind(hop), needed), map.hop_name(hop)));
  }
  const std::size_t readers = feed.number_of(LoaderLimit::readers);
  if (cleared != readers && feed.needed()[readers] > feed.reads().data->readers_per_gpu) {
    add(with_commas(std::ceil(feed.needed()[readers])) + " readers per GPU");
  }
  return text;
}

DataLimit hop_limit(const StorageMap& map, const Feed& feed, HopId hop) {
  const HopKind kind = StorageMap::kind(hop);
  const double capacity = map.hop_capacity(hop);
  const double needed = feed.needed()[hop];
  const std::string fix =
      needed > capacity ? fmt::format("{} would remove the wait", enough(kind, needed))
                        : fmt::format("the loader needs {} of it, and other transfers take too much of it",
                                      amount(kind, needed));
  return {.id = map.hop_id(hop),
          .capacity = capacity,
          .needed = needed,
          .unit = std::string(unit_of(kind)),
          .summary = fmt::format("Data loading is limited by {} ({}); {}{}.", map.hop_name(hop),
                                 amount(kind, capacity), fix, next_limits(map, feed, hop))};
}

DataLimit own_limit(const StorageMap& map, const Feed& feed, LoaderLimit limit) {
  const DataSpec& data = *feed.reads().data;
  switch (limit) {
    case LoaderLimit::readers: {
      const double needed = std::ceil(feed.needed()[feed.number_of(limit)]);
      return {.id = "readers",
              .capacity = data.readers_per_gpu,
              .needed = needed,
              .unit = "readers_per_gpu",
              .summary = fmt::format("Data loading is limited by request latency, with {} readers per GPU; "
                                     "{} in job.data.readers_per_gpu would remove the wait{}.",
                                     data.readers_per_gpu, with_commas(needed),
                                     next_limits(map, feed, feed.number_of(limit)))};
    }
    case LoaderLimit::latency_tail:
      return {.id = "latency_tail",
              .summary =
                  "Steps wait for the slowest rank's requests; raise job.data.prefetch or readers_per_gpu."};
    case LoaderLimit::no_prefetch:
      return {.id = "no_prefetch",
              .summary = "Steps wait for batches that were not fetched ahead; raise job.data.prefetch."};
    case LoaderLimit::handoff:
      return {.id = "handoff",
              .summary = fmt::format("Each step waits {} for the loader to hand over its batch "
                                     "(job.data.handoff_time); more bandwidth would not help.",
                                     readable(data.handoff_time))};
    case LoaderLimit::first_batch: break;
  }
  return {.id = "first_batch", .summary = "Each launch waits for its first batch."};
}

bool waits_only_while_cold(const TierSpec& source, const std::vector<double>& shares) {
  constexpr double slight = 0.02;
  return source.is_cache() && shares.size() > 1 && shares.front() >= slight &&
         std::all_of(shares.begin() + 1, shares.end(), [](double share) { return share < slight; });
}

}  // namespace

void EpochWaits::note(const LoaderCounters& counters, double from, double to) {
  const Times total{counters.waited(), counters.stepping};
  const Times gained{total.waiting - noted_.waiting, total.stepping - noted_.stepping};
  noted_ = total;
  const double first = std::floor(std::max(0.0, from));
  const double end = std::min(std::max(std::ceil(to), first + 1), double{Cursor::most_epochs_listed});
  for (auto epoch = static_cast<std::size_t>(std::min(first, end)); static_cast<double>(epoch) < end;
       ++epoch) {
    const auto start = static_cast<double>(epoch);
    const double part = to > from ? (std::min(to, start + 1) - std::max(from, start)) / (to - from) : 1;
    if (by_epoch_.size() <= epoch) by_epoch_.resize(epoch + 1);
    by_epoch_[epoch].waiting += gained.waiting * part;
    by_epoch_[epoch].stepping += gained.stepping * part;
  }
}

std::vector<double> EpochWaits::shares(double epochs) const {
  std::vector<double> all;
  for (const auto& [waiting, stepping] : by_epoch_) {
    if (static_cast<double>(all.size()) >= epochs) break;
    all.push_back(waiting.si > 0 ? waiting / (waiting + stepping) : 0);
  }
  return all;
}

LoaderResult loader_result(const StorageMap& map, const Feed& feed, const LoaderCounters& counters,
                           const EpochWaits& epoch_waits) {
  const Reads& reads = feed.reads();
  LoaderResult result{.read_bytes = reads.bytes() * counters.fetched_steps,
                      .epochs = counters.trained_steps / feed.cursor().steps_per_epoch()};
  if (counters.stepping.si <= 0) return result;
  const Seconds running = counters.stepping + counters.waited();
  const Bytes trained = reads.bytes() * counters.trained_steps;
  result.demand = trained / counters.stepping;
  result.throughput = trained / running;
  result.samples_per_s = reads.samples * counters.trained_steps / running.si;
  const Seconds after_first = running - counters.waits[feed.number_of(LoaderLimit::first_batch)];
  result.accelerator_utilization = counters.stepping / std::max(after_first, counters.stepping);
  for (std::size_t number = 0; number < counters.waits.size(); ++number) {
    if (counters.waits[number] <= running * 1e-9) continue;
    result.limits.push_back(number < map.hops()
                                ? hop_limit(map, feed, static_cast<HopId>(number))
                                : own_limit(map, feed, static_cast<LoaderLimit>(number - map.hops())));
    result.limits.back().wait = counters.waits[number];
  }
  std::ranges::stable_sort(result.limits, std::greater{},
                           [](const DataLimit& limit) { return std::tie(limit.wait.si, limit.id); });
  if (reads.data->size) result.wait_share_by_epoch = epoch_waits.shares(feed.cursor().epochs_begun());
  if (!result.limits.empty() && waits_only_while_cold(map.spec(reads.from), result.wait_share_by_epoch)) {
    result.limits.front().summary += " Only the first epoch waits, while the cache fills.";
  }
  return result;
}

}  // namespace clustersim
