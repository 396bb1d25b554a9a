#include "sim/study/runner/result_paths.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <string_view>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "models/units/quantity_text.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/expectation.hpp"

namespace clustersim {
namespace {

using Values = std::map<std::string, Figures::Value>;

void flatten(const nlohmann::json& json, const std::string& path, Values& values) {
  if (json.is_structured()) {
    for (const auto& [key, item] : json.items())
      flatten(item, path.empty() ? key : fmt::format("{}.{}", path, key), values);
  } else if (json.is_boolean()) {
    values[path] = json.get<bool>();
  } else if (json.is_number()) {
    values[path] = json.get<double>();
  } else if (json.is_string()) {
    values[path] = json.get<std::string>();
  } else {
    values[path] = std::monostate{};
  }
}

std::string as_written(const Values& values, const std::string& path) {
  const auto found = values.find(path);
  if (found == values.end()) return "(left out)";
  if (const auto* flag = std::get_if<bool>(&found->second)) return *flag ? "true" : "false";
  if (const auto* number = std::get_if<double>(&found->second)) return fmt::format("{}", *number);
  if (const auto* text = std::get_if<std::string>(&found->second)) return *text;
  return "null";
}

/// The outermost section around `path` of which `values` have nothing; empty if there is none.
std::string absent_section(const Values& values, const std::string& path) {
  for (auto dot = path.find('.'); dot != path.npos; dot = path.find('.', dot + 1)) {
    const std::string prefix = path.substr(0, dot + 1);
    const auto next = values.lower_bound(prefix);
    if (next == values.end() || !next->first.starts_with(prefix)) return path.substr(0, dot);
  }
  return "";
}

bool mentions(const std::string& path, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return path.find(word) != path.npos; });
}

/// A bandwidth in Gb/s, to stand beside one that is. Any other text stays as it is.
std::string in_line_rate(const std::string& written) {
  try {
    return fmt::format("{:.12g} Gb/s", parse<Bandwidth>(written) / gigabits_per_second(1));
  } catch (const BadValue&) {
    return written;
  }
}

}  // namespace

Figures::Figures(const std::string& json) { flatten(nlohmann::json::parse(json), "", values_); }

std::optional<double> Figures::number(const std::string& path) const {
  const auto found = values_.find(path);
  if (found == values_.end()) return std::nullopt;
  if (const auto* flag = std::get_if<bool>(&found->second)) return *flag ? 1 : 0;
  if (const auto* text = std::get_if<std::string>(&found->second); text && unit_of(path) == PathUnit::date)
    return parse_date(*text).since_1970;
  const auto* number = std::get_if<double>(&found->second);
  return number ? std::optional(*number) : std::nullopt;
}

std::optional<double> Figures::named_number(const std::string& path) const {
  if (const auto value = number(path)) return value;
  std::vector<std::string_view> inside;
  std::vector<std::string_view> known;
  for (const auto& [key, value] : values_) {
    const bool is_null = std::holds_alternative<std::monostate>(value);
    if (is_null && (key == path || path.starts_with(key + '.'))) return std::nullopt;
    if (key == path) throw BadValue("is text, not a number");
    if (std::holds_alternative<std::string>(value)) continue;
    known.push_back(key);
    if (key.starts_with(path + '.')) inside.push_back(key);
  }
  if (!inside.empty()) throw BadValue("holds several figures; name one, like {}", inside.front());
  const std::string hint = suggestion(path, known);
  throw BadValue("is not in the result; " +
                 (hint.ends_with('?') ? hint : "`clustersim run --format json` shows the available paths"));
}

std::string Figures::text(const std::string& path) const {
  return values_.contains(path) ? as_written(values_, path) : "";
}

std::vector<std::string> Figures::texts(const std::string& path) const {
  std::vector<std::string> items;
  for (std::string item = path + ".0"; values_.contains(item);
       item = fmt::format("{}.{}", path, items.size()))
    items.push_back(text(item));
  return items;
}

std::vector<InputChange> changed_inputs(const Figures& before, const Figures& after) {
  std::set<std::string> paths;
  for (const Figures* side : {&before, &after}) {
    for (const auto& [path, value] : side->all()) paths.insert(path);
  }
  std::vector<InputChange> changes;
  for (const std::string& path : paths) {
    const bool moves_nothing =
        path == "name" || path == "description" || path.starts_with("expect.") || path.starts_with("audit.");
    InputChange change{path, as_written(before.all(), path), as_written(after.all(), path)};
    if (moves_nothing || change.before == change.after) continue;
    if (change.before.ends_with(" Gb/s") != change.after.ends_with(" Gb/s")) {
      change.before = in_line_rate(change.before);
      change.after = in_line_rate(change.after);
    }
    if (const auto added = absent_section(before.all(), path); !added.empty())
      change = {added, "(left out)", "(given)"};
    if (const auto gone = absent_section(after.all(), path); !gone.empty())
      change = {gone, "(given)", "(left out)"};
    if (changes.empty() || changes.back().path != change.path) changes.push_back(std::move(change));
  }
  return changes;
}

bool more_is_better(const std::string& result_path) {
  return result_path.ends_with("_per_s") || result_path == "run.steps" || result_path == "iops" ||
         mentions(result_path, {"mfu", "hfu", "goodput", "utilization", "hit_rate", "probability", "_per_s_",
                                "fits_in_memory", "headroom", "meets_deadline", "useful_gpu_seconds",
                                "run.tokens", "run.samples", "jobs.completed"});
}

bool follows_the_step(const std::string& result_path) {
  if (mentions(result_path, {"forecast.", "storage.", "data.", "ingest.", "cluster."})) return false;
  return mentions(result_path, {"step.time_s", "wall_time_s", "finish_s", "gpu_seconds", "mfu", "hfu",
                                "_per_s", "cost.total", "cost.consumed", "cost.per", "total_kwh"}) &&
         !mentions(result_path, {"fabric."});
}

std::string readable_figure(const std::string& result_path, double value) {
  switch (unit_of(result_path)) {
    case PathUnit::seconds: return readable(Seconds{value});
    case PathUnit::bytes:
      return mentions(result_path, {"memory"}) ? readable_memory(Bytes{value}) : readable(Bytes{value});
    case PathUnit::bandwidth: return readable(Bandwidth{value});
    case PathUnit::flop_rate: return readable(FlopRate{value});
    case PathUnit::date: return readable(Date{static_cast<int>(value)});
    case PathUnit::none: break;
  }
  if (mentions(result_path, {"mfu", "hfu", "goodput", "utilization", "hit_rate", "probability", "error_band",
                             "break_even_use", ".share"}))
    return percent(value);
  if ((result_path.starts_with("cost.") || mentions(result_path, {".cost."})) &&
      !result_path.starts_with("cost.window."))
    return readable(Dollars{value});
  return std::abs(value) >= 1000 ? readable_count(value) : fmt::format("{:.4g}", value);
}

}  // namespace clustersim
