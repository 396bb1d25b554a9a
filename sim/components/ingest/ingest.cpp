#include "sim/components/ingest/ingest.hpp"

#include <algorithm>

#include "models/reliability/target_spec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"

namespace clustersim {
namespace {

struct Stage {
  std::string name;
  Bytes bytes;
  StorageSystem::Transfer transfer;
  std::string cap_name = "the bulk connections";
  bool on_cpu_nodes = false;
};

void reserve_raw(StorageSystem& storage, TierId tier, Bytes bytes) {
  if (storage.reserve(tier, bytes)) return;
  throw Infeasible("storage.{}: the raw data needs {}, and the tier has {} free; raise its capacity",
                   storage.map().name(tier), readable(bytes), readable(storage.free_space(tier)));
}

/// Machines read from one tier, preprocess that many samples, and write to others.
Stage pass(const StorageSystem& storage, const IngestSpec& spec, TierId from, Bytes read, double samples,
           const std::vector<Backend>& to, Bytes written) {
  const StorageMap& map = storage.map();
  const double machines = spec.cpu_nodes ? spec.cpu_nodes->count : map.cluster().nodes;
  const double gpu_nodes = spec.cpu_nodes ? 0 : machines;
  Stage stage{
      .bytes = read, .transfer = storage.empty_transfer(read / machines), .on_cpu_nodes = gpu_nodes == 0};
  StorageSystem::Transfer& transfer = stage.transfer;
  const auto move = [&](TierId tier, IoDirection direction, Bytes bytes) {
    storage.add_bulk(transfer, tier, direction, {bytes, map.spec(tier).bulk_request_size, gpu_nodes});
    if (!spec.cpu_nodes || map.spec(tier).kind != TierKind::local_nvme) return;
    // Other machines reach a GPU node's drives through its NIC.
    const HopKind nic = direction == IoDirection::write ? HopKind::frontend_in : HopKind::frontend_out;
    transfer.loads[StorageMap::hop(nic)] += bytes.si / map.spec(tier).wire_efficiency / map.cluster().nodes;
  };
  for (const Backend& part : to) move(part.tier, IoDirection::write, written * part.share);
  transfer.cap = transfer.cap * (read / written);
  move(from, IoDirection::read, read);
  const auto limit = [&](Bandwidth rate, const char* name) {
    if (rate >= transfer.cap) return;
    transfer.cap = rate;
    stage.cap_name = name;
  };
  const Seconds cpu = spec.cpu_per_sample * samples;
  if (!spec.cpu_nodes) {
    transfer.loads[StorageMap::hop(HopKind::host_memory)] += (read + written).si / machines;
    transfer.loads[StorageMap::hop(HopKind::cores)] += cpu.si / machines;
    limit(read * map.cluster().node.gpus / (spec.gpu_per_sample * samples), "the GPUs");
    return stage;
  }
  limit(spec.cpu_nodes->bandwidth * map.spec(from).wire_efficiency * std::min(1.0, read / written),
        "the CPU nodes' NICs");
  limit(read * spec.cpu_nodes->cores / cpu, "the CPU nodes' cores");
  return stage;
}

std::vector<Stage> stages_of(const StorageSystem& storage, const DataSpec& data) {
  const StorageMap& map = storage.map();
  const IngestSpec& spec = *data.ingest;
  const Bytes raw = spec.raw_size.value_or(*data.size);
  const TierId destination = map.tier(data.from);
  TierId source = map.tier(spec.from);
  std::vector<Stage> stages;
  const auto add = [&](const char* name, Stage stage) {
    stage.name = name;
    stages.push_back(std::move(stage));
  };
  if (spec.via) {
    add("transfer", pass(storage, spec, source, raw, 0, {{map.tier(*spec.via)}}, raw));
    source = map.tier(*spec.via);
  }
  std::vector<Backend> homes = map.origins(destination);
  if (spec.preprocesses()) {
    add("preprocess", pass(storage, spec, source, raw, data.samples(), homes, *data.size));
  } else {
    std::erase_if(homes, [&](const Backend& home) { return home.tier == source; });
    const double moved = summed(homes, &Backend::share);
    for (Backend& home : homes) home.share /= moved;
    if (moved > 0)
      add(spec.via ? "stage" : "transfer", pass(storage, spec, source, raw * moved, 0, homes, raw * moved));
  }
  if (stages_into(map, data, destination)) {
    const Bytes staged = std::min(*data.size, map.capacity(destination));
    add("stage", {.bytes = staged, .transfer = storage.cache_fill(destination, staged, data.request_size())});
  }
  return stages;
}

/// Egress and requests. The tiers' own results count them too, and the bill takes them from there.
std::optional<Dollars> traffic_cost(const StorageMap& map, const StorageSystem::Transfer& transfer) {
  std::optional<Dollars> cost;
  for (TierId tier = 0; tier < map.tiers(); ++tier) {
    const TierPricesSpec& prices = map.spec(tier).prices;
    const auto add = [&](const std::optional<Dollars>& price, double amount) {
      if (price && amount > 0) cost = cost.value_or(Dollars{}) + *price * amount;
    };
    add(prices.per_tb_egress, transfer.traffic[tier].read / terabytes(1));
    add(prices.per_million_requests, transfer.traffic[tier].requests / 1e6);
  }
  return cost;
}

void record(const StorageMap& map, const IngestSpec& spec, const Stage& stage, Seconds time,
            IngestResult& result) {
  const auto [hop, hop_time] = map.tightest(stage.transfer.loads);
  const bool capped = stage.transfer.bytes_per_node / stage.transfer.cap > hop_time;
  std::optional<Dollars> cost = traffic_cost(map, stage.transfer);
  if (stage.on_cpu_nodes) {
    const Seconds rented = time * spec.cpu_nodes->count;
    result.cpu_node_time += rented;
    if (const std::optional<Dollars>& price = spec.cpu_nodes->node_hour) {
      cost = cost.value_or(Dollars{}) + *price * (rented / hours(1));
      result.cpu_node_cost = *price * (result.cpu_node_time / hours(1));
    }
  }
  result.stages.push_back({stage.name, time, stage.bytes, capped ? stage.cap_name : map.hop_name(hop), cost});
  result.time += time;
}

}  // namespace

bool stages_into(const StorageMap& map, const DataSpec& data, TierId cache) {
  const TierSpec& spec = map.spec(cache);
  return map.name(cache) == data.from && spec.kind == TierKind::cache && !spec.warm.value_or(false) &&
         !spec.preload.value_or(false);
}

Task ingest(StorageSystem* storage, const DataSpec* data, IngestResult* result) {
  const StorageMap& map = storage->map();
  const IngestSpec& spec = *data->ingest;
  const Bytes raw = spec.raw_size.value_or(*data->size);
  const std::vector<Backend> homes = map.origins(map.tier(data->from));
  // Raw data that needs no work, on a tier where the data set lives, is the data set.
  const auto apart = [&](const std::string& tier) {
    return spec.preprocesses() || std::ranges::count(homes, map.tier(tier), &Backend::tier) == 0;
  };
  if (apart(spec.from)) reserve_raw(*storage, map.tier(spec.from), raw);
  if (spec.via && apart(*spec.via)) reserve_raw(*storage, map.tier(*spec.via), raw);
  result->gpus_wait = !spec.ahead;
  const std::vector<Stage> stages = stages_of(*storage, *data);
  for (const Stage& stage : stages) {
    Seconds time = storage->time_alone(stage.transfer);
    if (result->time + time > longest_run) {
      throw Infeasible("job.data.ingest: the {} would take {}; give it more bandwidth or nodes", stage.name,
                       readable(time));
    }
    if (spec.ahead) {
      storage->book_beforehand(stage.transfer, time);
    } else {
      const Seconds start = storage->now();
      co_await storage->perform(stage.transfer);
      time = storage->now() - start;
    }
    record(map, spec, stage, time, *result);
  }
  if (spec.via && apart(*spec.via)) storage->release(map.tier(*spec.via), raw);
}

}  // namespace clustersim
