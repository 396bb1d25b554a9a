#include "sim/import/draft.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

#include "models/compute/node_spec.hpp"
#include "models/fields/fields.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_notes = 500;

std::string value_text(const Json& value) {
  return value.is_number() ? fmt::to_string(value.get<double>()) : value.dump();
}

Json patch_of(const std::string& path, Json value) {
  const std::vector<std::string_view> keys = words_of(path, ".");
  for (const std::string_view key : std::views::reverse(keys))
    value = Json::object({{key, std::move(value)}});
  return value;
}

}  // namespace

void Draft::set(const std::string& path, const Json& value) {
  const Json* earlier = find_path(read_, path);
  const auto [giver, first] = givers_.try_emplace(path, file_);
  if (earlier && *earlier != value && (first || giver->second != file_) && !find_path(pinned_, path)) {
    warn(fmt::format("{} is {} here, and {} in {}; this one is kept", path, value_text(value),
                     value_text(*earlier), first ? "an earlier file" : giver->second));
  }
  giver->second = file_;
  if (value.is_object()) merge_over(read_, patch_of(path, nullptr));
  merge_over(read_, patch_of(path, value));
  if (read_.contains("assumed") && read_["assumed"].is_object()) read_["assumed"].erase(path);
}

void Draft::fill(const std::string& path, const Json& value) {
  if (!find(path)) set(path, value);
}

void Draft::assume(const std::string& path, const Json& value, const std::string& why) {
  if (find(path)) return;
  set(path, value);
  mark_assumed(path, why);
  note(ImportNote::Kind::assumed, fmt::format("{} = {}: {}", path, value_text(value), why));
}

void Draft::assume_fields(const std::string& path, const Json& fields, const std::string& why) {
  if (!find(path)) {
    assume(path, fields, why);
    return;
  }
  for (const auto& [key, value] : fields.items()) assume(fmt::format("{}.{}", path, key), value, why);
}

void Draft::mark_assumed(const std::string& path, const std::string& why) {
  merge_over(read_, {{"assumed", {{path, why}}}});
}

void Draft::merge(const Json& scenario) { merge_over(read_, scenario); }

/// A preset replaces what lies under it, so the traits that files gave, and any that are not another
/// preset's, are put back.
void Draft::set_stack_preset(const std::string& preset) {
  const Json* found = find_path(read_, "job.stack");
  const Json earlier = found && found->is_object() ? *found : Json::object();
  const bool whole = earlier.contains("preset") || earlier.contains("tuned_matmuls");
  set("job.stack.preset", preset);
  for (const auto& [key, value] : earlier.items()) {
    const std::string path = "job.stack." + key;
    if (key != "preset" && (!whole || givers_.contains(path))) merge_over(read_, patch_of(path, value));
  }
}

void Draft::name_stack(const std::string& preset) {
  set_stack_preset(preset);
  if (read_.contains("assumed") && read_["assumed"].is_object()) read_["assumed"].erase("job.stack");
  note(ImportNote::Kind::read, fmt::format("the stack is {}", preset));
}

void Draft::imply_stack(const std::string& preset, const std::string& why) {
  if (!implied_stack_ || implied_stack_->first != "pytorch-compile") implied_stack_ = {preset, why};
}

void Draft::settle_stack() {
  const Json all = scenario();
  const Json* stack = find_path(all, "job.stack");
  if (!implied_stack_ ||
      (stack && (!stack->is_object() || stack->contains("preset") || stack->contains("tuned_matmuls"))))
    return;
  const auto& [preset, why] = *implied_stack_;
  set_stack_preset(preset);
  mark_assumed("job.stack", fmt::format("{}, since {}", preset, why));
  note(ImportNote::Kind::assumed, fmt::format("job.stack = {}: {}", preset, why));
}

const Json* Draft::find(const std::string& path) const {
  const Json* pinned = find_path(pinned_, path);
  return pinned ? pinned : find_path(read_, path);
}

std::optional<double> Draft::number(const std::string& path) const {
  const Json* value = find(path);
  return value && value->is_number() ? std::optional(value->get<double>()) : std::nullopt;
}

bool Draft::is_pinned(const std::string& path) const { return find_path(pinned_, path) != nullptr; }

std::optional<double> Draft::pinned_nodes() const {
  return is_pinned("cluster.nodes") ? number("cluster.nodes") : std::nullopt;
}

std::optional<ModelSpec> Draft::model() const {
  const Json all = scenario();
  const Json* written = find_path(all, "job.model");
  ModelSpec model;
  Problems problems;
  if (written) read_spec(*written, *slot_of(model), "", problems, files_);
  const bool whole = model.layers && model.hidden && model.heads && (model.vocab || model.vision) &&
                     (model.top_k || model.experts.value_or(0) == 0);
  return whole && problems.empty() ? std::optional(model) : std::nullopt;
}

std::optional<double> Draft::gpus_per_node() const {
  if (const auto stated = number("cluster.node.gpus"); stated >= 1) return stated;
  const Json all = scenario();
  const Json* written = find_path(all, "cluster.node");
  if (!written) return std::nullopt;
  NodeSpec node;
  Problems problems;
  read_spec(*written, *slot_of(node), "", problems, files_);
  return problems.empty() ? std::optional<double>(node.gpus) : std::nullopt;
}

std::optional<double> Draft::gpus() const {
  if (find("cluster.racks")) {
    ClusterSpec cluster;
    Problems problems;
    read_spec(scenario().at("cluster"), *slot_of(cluster), "", problems, files_);
    fill_racks(cluster);
    return problems.empty() ? std::optional(1.0 * cluster.nodes * cluster.node.gpus) : std::nullopt;
  }
  const auto nodes = number("cluster.nodes");
  const auto each = gpus_per_node();
  return nodes && each ? std::optional(*nodes * *each) : std::nullopt;
}

double Draft::gpus_per_replica() const {
  double count = 1;
  for (const char* dimension : {"tensor", "pipeline", "context"}) {
    count *= std::max(1.0, number(fmt::format("job.parallelism.{}", dimension)).value_or(1));
  }
  return count;
}

void Draft::note(ImportNote::Kind kind, std::string text, int line) {
  if (notes.size() == most_notes) text = "further notes are left out";
  if (notes.size() <= most_notes) notes.push_back({kind, at_line(file_, line), std::move(text)});
}

void Draft::object(std::string text, int line) {
  objections_.add({.message = std::move(text), .file = at_line(file_, line)});
}

void Draft::refuse(std::string text, int line) const {
  Problems all = objections_.all();
  all.push_back({.message = std::move(text), .file = at_line(file_, line)});
  throw InputError(std::move(all));
}

Json Draft::scenario() const {
  Json all = read_;
  merge_scenario(all, pinned_);
  // A model on the command line gives the shape, and not which of its layers train.
  const std::string ahead = "job.model.mtp_layers";
  if (const Json* layers = find(ahead); layers && givers_.contains(ahead) && find_path(all, "job.model"))
    merge_over(all, patch_of(ahead, *layers));
  return all;
}

std::string count_of(double count, std::string_view thing) {
  return fmt::format("{} {}{}",
                     count == std::floor(count) ? with_commas(count) : fmt::format("{:.4g}", count), thing,
                     count == 1               ? ""
                     : thing.ends_with("tch") ? "es"
                                              : "s");
}

std::optional<std::string> gpu_preset_for(std::string_view name) {
  const std::string folded = folded_name(name);
  const auto has = [&](std::string_view part) { return folded.find(part) != folded.npos; };
  if (has("l40s")) return "l40s";
  if (has("pcie") || has("nvl") || has("94gb")) return std::nullopt;
  if (has("gh200")) return has("144g") ? std::nullopt : std::optional("gh200");
  if (has("96gb")) return std::nullopt;
  if (folded.ends_with("h20")) return "h20";
  for (const char* plain : {"gb300", "gb200", "b200", "b300", "mi300x", "mi325x", "mi350x", "mi355x"}) {
    if (has(plain)) return plain;
  }
  for (const char* hopper : {"h100", "h200", "h800"}) {
    if (has(hopper)) return fmt::format("{}-sxm", hopper);
  }
  if (has("a100") && (has("40g") || has("80g"))) return has("40g") ? "a100-40gb" : "a100-80gb";
  return std::nullopt;
}

}  // namespace clustersim
