#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/network/cluster_spec.hpp"
#include "models/units/lists.hpp"
#include "sim/import/readers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

using LogWords = std::vector<std::string_view>;

/// The word after `label`.
std::string_view after(const LogWords& words, std::string_view label) {
  const auto found = std::ranges::find(words, label);
  return words.end() - found > 1 ? found[1] : "";
}

class NcclReader {
 public:
  NcclReader(const ImportOptions& options, Draft& draft) : options_(options), draft_(draft) {}

  void read(const std::string& message, int line) {
    const bool comment = message.starts_with('#');
    const LogWords words = words_of(std::string_view(message).substr(comment ? 1 : 0));
    if (words.empty()) return;
    for (const std::string_view word : words) {
      if (!word.ends_with("_perf") && !word.ends_with("_perf_mpi")) continue;
      const std::string_view program = word.substr(word.find_last_of('/') + 1);
      named_ = contains(words, "concluded:") ? "" : program.substr(0, program.rfind("_perf"));
    }
    if (comment && words[0] == "nThread") {
      finish_table();
      ranks_.clear();
    } else if (comment && words[0] == "Rank" && contains(words, "device")) {
      read_rank(words);
    } else if (comment && words[0] == "size" && contains(words, "busbw")) {
      finish_table();
      columns_.assign(words.begin(), words.end());
      std::ranges::replace(columns_, std::string("cputime"), std::string("time"));  // As -C 1 names it.
      program_ = std::exchange(named_, "");
      header_line_ = line;
    } else if (!comment && !columns_.empty() && plain_number(words[0]) && words.size() > 1 &&
               plain_number(words[1])) {
      read_row(words, line);
    }
  }

  std::vector<NcclTable> finish() {
    finish_table();
    if (tables_.empty()) draft_.refuse("holds no complete row of a collective that is modelled");
    return std::move(tables_);
  }

 private:
  struct Rank {
    std::string group;
    std::string host;
  };

  void read_rank(const LogWords& words) {
    ranks_[std::string(after(words, "Rank"))] = {std::string(after(words, "Group")),
                                                 std::string(after(words, "on"))};
    const auto bus = std::ranges::find_if(words, [](std::string_view word) { return word.starts_with('['); });
    if (bus != words.end()) device_ = fmt::format("{}", fmt::join(bus + 1, words.end(), " "));
  }

  void read_row(const LogWords& words, int line) {
    const auto cell = [&](std::string_view name, std::size_t beyond = 0) {
      const std::size_t at = (std::ranges::find(columns_, name) - columns_.begin()) + beyond;
      return at < std::min(words.size(), columns_.size()) ? words[at] : "";
    };
    const double size = *plain_number(words[0]);
    const double time = plain_number(cell("time")).value_or(0);
    const double algbw = plain_number(cell("algbw")).value_or(-1);
    const double busbw = plain_number(cell("busbw")).value_or(-1);
    if (size == 0) return;
    // The column after busbw shows that the line was not cut inside a figure.
    const bool whole = size >= 1 && size < 1e18 && time >= 1e-3 && time < 1e15 && busbw >= 0 && busbw < 1e9 &&
                       !cell("busbw", 1).empty();
    if (!whole || std::abs(size / time / 1e3 - algbw) > 0.011 + 0.06 * algbw) {
      return draft_.warn("a row is truncated or garbled, and is ignored", line);
    }
    if (plain_number(cell("#wrong")) > 0)
      draft_.warn("the test reported wrong values: check the hardware", line);
    table_.rows.push_back({Bytes{size}, microseconds(time), gigabytes_per_second(busbw), line});
    if (algbw <= best_algbw_) return;
    best_algbw_ = algbw;
    ratio_ = busbw / algbw;
    reduces_ = !cell("redop").empty() && cell("redop") != "none";
    rooted_ = plain_number(cell("root")) >= 0;
  }

  /// People cut `Rank` lines out of a log that they share. Those left still bound the ranks and a host's
  /// share.
  void count_unlisted_ranks() {
    std::map<int, std::string> hosts;
    for (const auto& [number, rank] : ranks_) {
      if (const auto parsed = number_in<int>(number); parsed >= 0 && *parsed < most_gpus)
        hosts[*parsed] = rank.host;
    }
    if (hosts.empty()) return;
    const int listed = table_.ranks;
    const auto fits_with = [&](int ranks) {
      table_.ranks = ranks;
      return std::ranges::any_of(each<CollectiveOp>(), [&](CollectiveOp op) { return ratio_fits(op); });
    };
    const int least = std::max(listed, hosts.rbegin()->first + 1);
    const int given = std::max(least, options_.gpus.value_or(0));
    const bool takes_given = (least > listed || !fits_with(least)) && fits_with(given);
    table_.ranks = takes_given ? given : least;
    if (table_.ranks == listed) return;
    // A host's ranks are neighbours, so its last is just before another host's first.
    int each_host = 0;
    for (const auto& [number, host] : hosts) {
      if (hosts.contains(number - 1) && hosts[number - 1] != host) each_host = std::gcd(each_host, number);
    }
    const double usual = std::min<double>(draft_.gpus_per_node().value_or(8), table_.ranks);
    if (each_host == 0 || (each_host > usual && std::fmod(each_host, usual) == 0))
      each_host = static_cast<int>(usual);
    table_.hosts = std::max(table_.hosts, table_.ranks / each_host);
    draft_.note(ImportNote::Kind::assumed,
                fmt::format("{} ranks on {}, though it lists only {}", table_.ranks,
                            count_of(table_.hosts, "node"), count_of(listed, "`Rank` line")),
                header_line_);
  }

  void count_ranks() {
    std::set<std::string> groups;
    std::set<std::string> hosts;
    for (const auto& [number, rank] : ranks_) {
      groups.insert(rank.group);
      if (rank.group != ranks_.begin()->second.group) continue;
      hosts.insert(rank.host);
      ++table_.ranks;
    }
    table_.groups = std::max(1, static_cast<int>(groups.size()));
    table_.hosts = static_cast<int>(hosts.size());
    if (table_.groups == 1 && !ranks_.empty()) count_unlisted_ranks();
    if (ranks_.empty()) {
      const double gpus = options_.gpus ? *options_.gpus : draft_.gpus().value_or(0);
      if (gpus < 1 || gpus > most_gpus)
        draft_.refuse("has no `Rank` lines to count the GPUs by; give --gpus", header_line_);
      table_.ranks = static_cast<int>(gpus);
      table_.hosts = static_cast<int>(std::ceil(gpus / draft_.gpus_per_node().value_or(8)));
      draft_.note(ImportNote::Kind::assumed,
                  fmt::format("{} on {}: it has no `Rank` lines", count_of(gpus, "GPU"),
                              count_of(table_.hosts, "node")));
    }
    if (table_.ranks % table_.hosts != 0)
      draft_.refuse("its hosts have unequal numbers of ranks, which is not modelled", header_line_);
  }

  [[nodiscard]] bool ratio_fits(CollectiveOp op) const {
    const double rounding = 0.004 + 0.016 / std::max(best_algbw_, 1e-3);
    return std::abs(ratio_ - bus_factor(op, table_.ranks)) <= rounding;
  }

  /// None for one that is not modelled.
  std::optional<CollectiveOp> collective() {
    const auto names = names_of(CollectiveOp{});
    const auto named = std::ranges::find(names, folded_name(program_), folded_name);
    if (named != names.end()) return static_cast<CollectiveOp>(named - names.begin());
    if (options_.op && program_.empty()) return options_.op;
    if (!program_.empty() || (reduces_ && rooted_)) return std::nullopt;
    std::vector<CollectiveOp> fitting{CollectiveOp::all_gather, CollectiveOp::all_to_all};
    if (reduces_) fitting = {CollectiveOp::all_reduce, CollectiveOp::reduce_scatter, CollectiveOp::send_recv};
    if (rooted_) fitting = {CollectiveOp::broadcast};
    std::erase_if(fitting, [&](CollectiveOp op) { return !ratio_fits(op); });
    if (fitting.size() != 1)
      draft_.refuse("does not name its collective, and its figures do not identify it; give --op",
                    header_line_);
    draft_.note(
        ImportNote::Kind::read,
        fmt::format("{}, inferred from its reduction and the ratio of busbw to algbw", name_of(fitting[0])),
        header_line_);
    return fitting[0];
  }

  void finish_table() {
    if (!table_.rows.empty()) {
      count_ranks();
      const auto op = table_.ranks > 1 ? collective() : std::nullopt;
      if (op && !ratio_fits(*op)) {
        draft_.refuse(fmt::format("the ratio of busbw to algbw is {:.3f}, but {} on {} ranks gives {:.3f}; "
                                  "are `Rank` lines missing?",
                                  ratio_, name_of(*op), table_.ranks, bus_factor(*op, table_.ranks)),
                      header_line_);
      }
      if (op) keep_table(*op);
      if (!op) draft_.skip("a table of one rank, or of a collective that is not modelled", header_line_);
    }
    table_ = {};
    columns_.clear();
    best_algbw_ = 0;
  }

  void keep_table(CollectiveOp op) {
    table_.file = draft_.file();
    table_.op = op;
    table_.gpu = gpu_preset_for(device_);
    if (!table_.gpu && !device_.empty())
      draft_.warn(fmt::format(R"("{:.80}" does not match exactly one GPU in the catalog)", device_));
    if (op == CollectiveOp::all_reduce && table_.hosts == 2) {
      draft_.warn("the algorithm is not known: on two nodes a tree shows a busbw above the NICs' rate",
                  header_line_);
    }
    tables_.push_back(std::move(table_));
  }

  const ImportOptions& options_;
  Draft& draft_;
  std::vector<NcclTable> tables_;
  std::map<std::string, Rank> ranks_;
  std::string device_;
  std::string named_;  // The test program that was last mentioned.

  // Of the table being read. The last four come from its fastest row, which has the most digits.
  NcclTable table_;
  std::vector<std::string> columns_;
  std::string program_;
  int header_line_ = 0;
  double best_algbw_ = 0;
  double ratio_ = 0;
  bool reduces_ = false;
  bool rooted_ = false;
};

}  // namespace

std::vector<NcclTable> read_nccl_log(std::string_view text, const ImportOptions& options, Draft& draft) {
  NcclReader reader(options, draft);
  int number = 0;
  for (const std::string_view line : lines_of(text, draft.file())) reader.read(log_message(line), ++number);
  return reader.finish();
}

}  // namespace clustersim
