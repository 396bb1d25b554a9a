#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "sim/report/command_reports.hpp"
#include "sim/scenario/field_tree.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

struct Row {
  std::string section;  // The path of the object that holds it.
  std::string key;
  std::string accepts;
  std::string fallback;
  std::string help;

  [[nodiscard]] std::string path() const { return section.empty() ? key : section + "." + key; }
};

std::string range_of(const FieldTree& tree) {
  const Dimension* dimension = tree.type.dimension;
  const auto& types = tree.type.json_types;
  if (!dimension && !contains(types, "number") && !contains(types, "integer")) return "";
  const auto shown = [&](double si) { return dimension ? exact_text(si, *dimension) : fmt::to_string(si); };
  const Field& field = tree.field;
  std::string range;
  if (field.min != 0) {
    range = ", from " + shown(field.min);
  } else if (field.positive) {
    range = ", above 0";
  }
  return field.max < Field{}.max ? range + ", up to " + shown(field.max) : range;
}

std::string accepts(const FieldTree& tree) {
  switch (tree.type.shape) {
    case SlotType::Shape::scalar:
      return (tree.type.dimension ? fmt::format("a {}", tree.type.dimension->name) : tree.type.accepts) +
             range_of(tree);
    case SlotType::Shape::list: return "a list, each " + accepts(tree.children.front());
    case SlotType::Shape::map: return "by name, each " + accepts(tree.children.front());
    case SlotType::Shape::object: break;
  }
  const std::string_view family = tree.type.preset_family;
  return family.empty() ? "an object" : fmt::format("a {} preset, or an object", family);
}

std::string fallback(const FieldTree& tree) {
  if (tree.fallback) return scalar_json(*tree.fallback).dump();
  if (!tree.field.unless.empty()) return "";
  return tree.field.required ? "required" : "";
}

void add_rows(const FieldTree& tree, const std::string& path, std::vector<Row>& rows) {
  if (tree.type.shape != SlotType::Shape::object) {
    const char* item = tree.type.shape == SlotType::Shape::list ? ".N" : ".NAME";
    for (const FieldTree& child : tree.children) add_rows(child, path + item, rows);
    return;
  }
  for (const FieldTree& child : tree.children) {
    rows.push_back(
        {path, std::string(child.field.key), accepts(child), fallback(child), std::string(child.field.help)});
  }
  for (const FieldTree& child : tree.children) {
    add_rows(child, Row{path, std::string(child.field.key)}.path(), rows);
  }
}

/// An item of `jobs`, or a phase, has the fields of `job` again.
bool repeats_job(const Row& row, const std::vector<Row>& rows) {
  const std::string_view item = row.section.starts_with("jobs") ? "jobs.N" : "job.phases.N";
  if (!row.section.starts_with(item)) return false;
  return std::ranges::count(rows, "job" + row.path().substr(item.size()), &Row::path) > 0;
}

std::vector<Row> rows_under(const std::string& path) {
  std::vector<Row> all;
  add_rows(scenario_fields(), "", all);
  std::vector<Row> rows;
  std::vector<std::string> paths;
  for (const Row& row : all) {
    if (path.empty() ? !repeats_job(row, all) : (row.path() + ".").starts_with(path + "."))
      rows.push_back(row);
    paths.push_back(row.path());
  }
  if (!rows.empty()) return rows;
  const std::string hint = suggestion(path, std::vector<std::string_view>(paths.begin(), paths.end()));
  throw InputError(path, "unknown field; " + (hint.ends_with('?') ? hint : "leave it out to see them all"));
}

}  // namespace

std::string field_reference_markdown(const std::string& path) {
  std::string text =
      "# Scenario fields\n\n"
      "Written by `clustersim schema --format markdown` from the declarations in the source. "
      "[scenario.md](scenario.md) explains units, presets and `extends`.\n";
  const Row* previous = nullptr;
  for (const Row& row : rows_under(path)) {
    if (!previous || previous->section != row.section) {
      text += fmt::format("\n## {}\n\n| Field | Value | Default | Meaning |\n| --- | --- | --- | --- |\n",
                          row.section.empty() ? "Top level" : "`" + row.section + "`");
    }
    text += fmt::format("| `{}` | {} | {} | {} |\n", row.key, row.accepts, row.fallback, row.help);
    previous = &row;
  }
  return text;
}

std::string field_reference_text(const std::string& path, const Terminal& terminal) {
  std::string text;
  for (const Row& row : rows_under(path)) {
    const bool has_default = !row.fallback.empty() && row.fallback != "required";
    const std::string tail =
        row.fallback.empty() ? "" : (has_default ? "; by default " : "; ") + row.fallback;
    text += terminal.bold(row.path()) + "  " + terminal.dim(row.accepts + tail) + '\n' +
            wrapped(row.help, "    ");
  }
  return text;
}

}  // namespace clustersim
