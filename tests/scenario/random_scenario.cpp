#include "tests/scenario/random_scenario.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include <nlohmann/json.hpp>

#include "models/units/errors.hpp"
#include "models/units/quantity_text.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/field_tree.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim::testing {
namespace {

constexpr int attempts = 20;
constexpr auto tiers = std::to_array<const char*>({"bucket", "cache", "drives", "files"});
// They name files or results, or change only what other commands do.
constexpr auto left_alone = std::to_array<std::string_view>(
    {"version", "name", "description", "expect", "audit", "assumed", "calibration", "storage_load"});

constexpr const char* common_parts = R"({
  "cluster": {"nodes": 4, "spares": 1, "node": {"gpu": "h100-sxm"}},
  "storage": {
    "bucket": {"kind": "object", "read_bandwidth": "5 GB/s"},
    "cache": {"kind": "cache", "backend": "bucket", "capacity": "1 TB"},
    "drives": {"kind": "local-nvme"},
    "files": {"kind": "parallel-fs", "read_bandwidth": "40 GB/s", "prices": {"per_tb_month": 100}}},
  "reliability": {"node_mtbf": "1 d", "repair_time": "1 h"},
  "prices": {"gpu_hour": 3}
})";

constexpr auto workloads = std::to_array<const char*>({
    R"({"job": {"model": {"layers": 8, "hidden": 2048, "heads": 16, "vocab": 32000, "experts": 8, "top_k": 2},
        "sequence_length": 2048, "global_batch": 64, "parallelism": {"tensor": 2, "pipeline": 2, "expert": 2},
        "target": {"steps": 20000}, "data": {"from": "cache", "size": "10 GB", "sample_size": "8 kB"},
        "checkpoint": {"to": "files", "every": "10 min"}}})",
    R"({"job": {"model": {"step_time": "2 s", "state_size": "200 GB"}, "global_batch": 256, "target": {"steps": 10000},
        "data": {"from": "cache", "size": "2 TB", "sample_size": "4 MB"},
        "checkpoint": {"to": "drives", "drain_to": "bucket", "mode": "async", "every": "15 min"}}})",
    R"({"jobs": [
        {"nodes": 2, "model": {"layers": 4, "hidden": 1024, "heads": 8, "vocab": 32000}, "sequence_length": 2048,
         "global_batch": 64, "target": {"steps": 20000}, "checkpoint": {"to": "files", "every": "5 min"}},
        {"nodes": 3, "model": {"step_time": "2 s", "state_size": "50 GB"}, "global_batch": 96, "priority": 1,
         "submit": "10 min", "count": 2, "every": "1 h", "target": {"steps": 1000}, "data_set": "images",
         "data": {"from": "cache", "size": "200 GB", "sample_size": "1 MB"},
         "checkpoint": {"to": "drives", "drain_to": "bucket", "every": "10 min"}}],
        "arrivals": {"mean_interval": "20 min", "count": 8,
                     "mix": [{"nodes": 1, "duration": "30 min", "distribution": "exponential"}]},
        "scheduler": {"preemption": true, "grace_time": "1 min"}})",
});

class Mutator {
 public:
  explicit Mutator(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }

  /// Changes, adds or removes one thing under `value`.
  void mutate(const FieldTree& tree, Json& value) {
    const std::string_view family = tree.type.preset_family;
    if (tree.type.shape == SlotType::Shape::scalar) {
      value = scalar(tree, value);
    } else if (tree.type.shape != SlotType::Shape::object) {
      const bool list = tree.type.shape == SlotType::Shape::list;
      Json& item = list ? value[below(value.size() + 1)] : value[tiers[below(tiers.size())]];
      mutate(tree.children.front(), item);
    } else if (!family.empty() && family != "model" && below(6) == 0) {
      const std::vector<std::string_view> names = preset_names(family);
      value = {{"preset", names[below(names.size())]}};
    } else {
      mutate_object(tree, value);
    }
  }

 private:
  static std::size_t leaves(const FieldTree& tree) {
    std::size_t count = tree.children.empty() ? 1 : 0;
    for (const FieldTree& child : tree.children) count += leaves(child);
    return count;
  }

  void mutate_object(const FieldTree& tree, Json& value) {
    if (value.is_string()) value = {{"preset", value}};
    const bool fresh = value.is_null();
    std::vector<const FieldTree*> lots;  // A large section is drawn more often.
    for (const FieldTree& child : tree.children) {
      if (fresh && child.field.required && tree.type.preset_family.empty())
        mutate(child, value[child.field.key]);
      if (child.type.names_file || contains(left_alone, child.field.key)) continue;
      lots.insert(lots.end(), static_cast<std::size_t>(std::pow(leaves(child), 0.7)), &child);
    }
    const FieldTree& child = *lots[below(lots.size())];
    if (value.contains(child.field.key) && below(12) == 0) {
      value.erase(child.field.key);
    } else {
      mutate(child, value[child.field.key]);
    }
  }

  double between(double low, double high) {
    return low * std::pow(high / low, static_cast<double>(below(1001)) / 1000);
  }

  Json quantity(const FieldTree& tree, const Json& before) {
    const Dimension& dimension = *tree.type.dimension;
    const bool is_time = dimension.name == "time";
    const bool is_life =
        tree.field.key.ends_with("mtbf") || tree.field.key.find("life") != std::string_view::npos;
    const double usual =
        parse_quantity(before.is_string() ? before.get<std::string>() : dimension.example, dimension);
    const double si = before.is_string() ? usual * between(0.1, 10)
                      : is_life          ? between(1e4, 1e7)
                      : is_time          ? between(1e-4, 1e5)
                                         : usual * between(0.01, 100);
    return exact_text(std::clamp(below(15) == 0 ? 0 : si, tree.field.min, tree.field.max), dimension);
  }

  Json scalar(const FieldTree& tree, const Json& before) {
    const SlotType& type = tree.type;
    if (type.dimension) return quantity(tree, before);
    if (!type.choices.empty()) return type.choices[below(type.choices.size())];
    if (contains(type.json_types, "boolean")) return below(2) == 0;
    if (tree.field.key == "every") return std::to_array({"auto", "1 steps", "300 steps", "2 h"})[below(4)];
    if (type.json_types.size() == 1 && type.json_types[0] == "string") return tiers[below(tiers.size())];
    const bool whole = contains(type.json_types, "integer");
    const double scale = before.is_number() && before > 0 ? before.get<double>()
                         : tree.field.max <= 1            ? 0.3
                                                          : 2;
    const double factor = whole ? std::to_array({0.0, 0.5, 1.0, 1.5, 2.0, 4.0})[below(6)] : between(0.1, 5);
    return std::clamp(whole ? std::round(scale * factor) : scale * factor, tree.field.min, tree.field.max);
  }

  std::mt19937_64 random_;
};

/// Arrivals that only a time ends may be a million.
bool has_few_jobs(const Scenario& scenario) {
  const SharedSpec& shared = scenario.shared;
  return scenario.job || (shared.any() && (!shared.arrivals || shared.arrivals->count));
}

}  // namespace

std::string random_scenario(std::uint64_t seed) {
  static const FieldTree fields = scenario_fields();
  Mutator mutator(seed);
  Json scenario = Json::parse(common_parts);
  scenario.update(Json::parse(workloads[seed % workloads.size()]));
  for (int attempt = 0; attempt < attempts; ++attempt) {
    Json changed = scenario;
    mutator.mutate(fields, changed);
    mutator.mutate(fields, changed);
    try {
      if (has_few_jobs(parse_scenario(changed.dump()))) scenario = std::move(changed);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): only valid changes are kept.
    }
  }
  return scenario.dump();
}

}  // namespace clustersim::testing
