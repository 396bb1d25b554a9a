#include "sim/scenario/document.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>

#include "models/fields/fields.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t longest_chain = 32;
constexpr std::size_t longest_path = 16;

[[noreturn]] void refuse_document(std::string file, std::string path, std::string message) {
  throw InputError({{.path = std::move(path), .message = std::move(message), .file = std::move(file)}});
}

/// A file that is named is an input, even where a mistake or a later layer keeps it from being read.
void make_absolute(Json& path, const fs::path& folder, const InputFiles& files) {
  path = (fs::current_path() / folder / path.get<std::string>()).lexically_normal().string();
  files.add_input(model_config_path(path, files));
}

/// Makes a layer independent of its folder, and spells presets as objects. A preset may be a file of its own.
void normalise(Json& value, Slot& slot, const fs::path& folder, const InputFiles& files) {
  const SlotType type = slot.type();
  if (value.is_string() && type.names_file) {
    make_absolute(value, folder, files);
  } else if (value.is_string() && !type.preset_family.empty()) {
    value = {{"preset", value}};
  }
  if (value.is_object() && type.shape == SlotType::Shape::object) {
    const auto preset = value.find("preset");
    if (preset != value.end() && preset->is_string() && preset->get<std::string>().ends_with(".json")) {
      make_absolute(*preset, folder, files);
    }
    if (const auto config = value.find("huggingface"); config != value.end() && config->is_string()) {
      make_absolute(*config, folder, files);
    }
    for (const Member& member : slot.members()) {
      if (value.contains(member.field.key)) normalise(value[member.field.key], *member.slot, folder, files);
    }
  } else if (value.is_structured() && type.shape != SlotType::Shape::scalar &&
             type.shape != SlotType::Shape::object) {
    for (Json& item : value) {
      slot.clear();
      normalise(item, *slot.append(""), folder, files);
    }
  }
}

void normalise(Json& layer, const fs::path& folder, const InputFiles& files) {
  Scenario scratch;
  normalise(layer, *slot_of(scratch), folder, files);
}

/// The keys of `expect` and `assumed` hold dots of their own.
std::vector<std::string> keys_of(const std::string& path) {
  if (path.starts_with("assumed.")) return {"assumed", path.substr(8)};
  const auto last_dot = path.rfind('.');
  if (path.starts_with("expect.") && last_dot > 7) {
    const std::string last = path.substr(last_dot + 1);
    if (last == "min" || last.starts_with("max")) return {"expect", path.substr(7, last_dot - 7), last};
    return {"expect", path.substr(7)};
  }
  std::vector<std::string> keys(1);
  for (const char letter : path) {
    if (letter == '.') {
      keys.emplace_back();
    } else {
      keys.back() += letter;
    }
  }
  return keys;
}

const Json* child(const Json* parent, const std::string& key) {
  if (parent && parent->is_object() && parent->contains(key)) return &parent->at(key);
  const auto index = number_in<std::size_t>(key);
  return parent && parent->is_array() && index && *index < parent->size() ? &parent->at(*index) : nullptr;
}

/// A target is one of several kinds, so two of them cannot be merged.
void drop_replaced_targets(Json& job, const Json& patch) {
  for (const char* key : {"target", "completed"}) {
    if (child(&patch, key) && child(&job, key)) job.erase(key);
  }
}

void merge_patch(Json& base, const Json& patch, bool over_preset);

/// The patch that sets `keys` to `value`. A merge patch replaces a list whole, so it holds the other items. A
/// phase lies over its job as overrides do over a preset.
Json patch_for(const Json* current, std::span<const std::string> keys, const Json& value,
               bool of_phases = false) {
  if (keys.empty()) return value;
  const std::string& key = keys.front();
  Json inner = patch_for(child(current, key), keys.subspan(1), value, key == "phases");
  if (!current || !current->is_array()) return Json::object({{key, inner}});
  const auto index = number_in<std::size_t>(key);
  if (!index || *index > current->size()) {
    throw BadValue(R"("{}" is not an index into a list of {}; count from 0)", key, current->size());
  }
  Json list = *current;
  drop_replaced_targets(list[*index], inner);
  merge_patch(list[*index], inner, of_phases);
  if (inner.is_null()) list.erase(*index);
  return list;
}

void merge_patch(Json& base, const Json& patch, bool over_preset) {
  if (!patch.is_object()) {
    base = patch;
    return;
  }
  if (base.is_string()) base = {{"preset", base}};
  // Fields written out in full would hide every figure of a preset laid over them.
  const bool only_a_preset = patch.size() == 1 && patch.contains("preset");
  if (!base.is_object() || (only_a_preset && !base.contains("preset"))) base = Json::object();
  if (patch.contains("huggingface") && !base.contains("huggingface")) base = Json::object();
  over_preset =
      over_preset || (patch.contains("preset") ? !patch["preset"].is_null() : base.contains("preset"));
  for (const auto& [key, value] : patch.items()) {
    const bool written = base.contains(key) && !base[key].is_null();
    if (!value.is_null()) {
      merge_patch(base[key], value, over_preset);
    } else if (over_preset && !written && key != "preset") {
      base[key] = nullptr;  // It is the preset's own field that goes, once that is written out.
    } else {
      base.erase(key);
    }
  }
}

/// Points to `import` for the files that it reads.
Json parse_scenario_json(const std::string& text, const std::string& path) {
  const std::string extension = fs::path(path).extension().string();
  try {
    Json content = parse_json(text, shown_path(path));
    if (!content.contains("model_type") && !content.contains("zero_optimization")) return content;
  } catch (const InputError&) {
    if (!contains(std::array{".toml", ".sh", ".sbatch", ".conf", ".yaml", ".log"}, extension)) throw;
  }
  refuse_document(shown_path(path), "", "is not a scenario; `clustersim import` makes one from such files");
}

}  // namespace

std::string model_config_path(const std::string& path, const InputFiles& files) {
  const std::string inside = (fs::path(path) / "config.json").string();
  return files.find(inside) ? inside : path;
}

void add_named_inputs(const std::string& path, const std::vector<std::string>& sets,
                      const InputFiles& files) {
  std::vector<std::string> named{path};
  std::set<std::string> seen;
  const auto scan = [&](std::string_view text, std::string_view separators, const fs::path& folder) {
    for (const std::string_view word : words_of(text, separators)) {
      const auto file = files.find(model_config_path((folder / word).string(), files));
      if (file && seen.insert(*file).second) named.push_back((folder / word).string());
    }
  };
  for (const std::string& assignment : sets) scan(assignment, "=\"", "");
  while (!named.empty()) {
    const fs::path file = model_config_path(named.back(), files);
    named.pop_back();
    files.add_input(file);
    if (file.extension() == ".json")
      ProblemCollector().attempt([&] { scan(files.read(file), "\"'", file.parent_path()); });
  }
}

void merge_over(Json& base, const Json& patch) { merge_patch(base, patch, false); }

const Json* find_path(const Json& root, const std::string& path) {
  const Json* value = &root;
  for (const std::string& key : keys_of(path)) value = child(value, key);
  return value;
}

void merge_scenario(Json& base, const Json& patch) {
  if (child(&base, "job") && child(&patch, "job")) drop_replaced_targets(base["job"], patch["job"]);
  // A value that a later layer gives, or removes with its section, is no longer assumed.
  const auto assumed = base.find("assumed");
  if (assumed != base.end() && assumed->is_object()) {
    std::erase_if(assumed->get_ref<Json::object_t&>(), [&](const auto& note) {
      const Json* value = &patch;
      for (const std::string& key : keys_of(note.first)) {
        if (value && !value->is_null()) value = child(value, key);
      }
      return value && (!value->is_object() || value->contains("preset"));
    });
    if (find_path(patch, "prices.gpu_hour")) assumed->erase("prices");  // That note is about the list price.
  }
  merge_over(base, patch);
}

Document::Document(const std::string& text, const std::string& path, const std::vector<std::string>& sets,
                   InputFiles files)
    : file_(shown_path(path)), files_(std::move(files)) {
  std::vector<std::string> descendants;
  add_file(text, path, descendants);
  if (!merged_.contains("name")) merged_["name"] = as_utf8(fs::path(file_).stem().string());
  for (const std::string& assignment : sets) add_set(as_utf8(assignment));
  drop_guess_of_a_given_layout();
}

void Document::drop_guess_of_a_given_layout() {
  const Layer* guessed = last_to_give("assumed.job.parallelism");
  const auto is_given = [&](const char* field) {
    const Layer* giver = last_to_give(field);
    return giver && giver > guessed;
  };
  if (guessed && find_path(merged_, "assumed.job.parallelism") &&
      std::ranges::all_of(layout_fields, is_given))
    merged_["assumed"].erase("job.parallelism");
}

void Document::add_file(const std::string& text, const std::string& path,
                        std::vector<std::string>& descendants) {
  const std::string file = shown_path(path);
  Json content = parse_scenario_json(text, path);
  if (!content.is_object())
    refuse_document(file, "", R"(a scenario is one JSON object, like {"cluster": ..., "job": ...})");
  const fs::path folder = fs::path(path).parent_path();
  if (content.contains("extends")) {
    if (!content["extends"].is_string())
      refuse_document(file, "extends", "expected the path of one file, in quotes");
    const std::string base = (folder / content["extends"].get<std::string>()).string();
    const std::optional<std::string> identity = files_.find(base);
    if (!identity || base == "-")
      refuse_document(file, "extends",
                      fmt::format("{} is not found; the path is relative to this file", base));
    if (std::ranges::count(descendants, *identity) > 0 || descendants.size() >= longest_chain) {
      refuse_document(file, "extends",
                      fmt::format("{} makes a cycle, or a chain of over {} files", base, longest_chain));
    }
    descendants.push_back(*identity);
    add_file(files_.read(base), base, descendants);
    merged_.erase("name");
    merged_.erase("description");
  }
  content.erase("extends");
  content.erase("$schema");
  normalise(content, folder, files_);
  add_layer({file, std::move(content), text});
}

void Document::add_set(const std::string& assignment) {
  const std::string origin = fmt::format("{} with --set {:.200}", file_, assignment);
  const auto equals = assignment.find('=');
  const std::vector<std::string> keys = keys_of(assignment.substr(0, equals));
  if (equals == std::string::npos || keys.size() > longest_path || std::ranges::count(keys, "") > 0) {
    refuse_document(origin, "", "expected PATH=VALUE, like job.parallelism.tensor=8");
  }
  const std::string text = assignment.substr(equals + 1);
  const Json value = Json::accept(text) ? parse_json(text, origin) : Json(text);
  try {
    Json patch = patch_for(&merged_, keys, value);
    normalise(patch, "", files_);
    add_layer({origin, std::move(patch)});
  } catch (const BadValue& error) {
    refuse_document(origin, assignment.substr(0, equals), error.what());
  }
}

void Document::add_layer(Layer layer) {
  merge_scenario(merged_, layer.content);
  layers_.push_back(std::move(layer));
}

const Document::Layer* Document::last_to_give(const std::string& field) const {
  const auto found = std::find_if(layers_.rbegin(), layers_.rend(),
                                  [&](const Layer& layer) { return find_path(layer.content, field); });
  return found == layers_.rend() ? nullptr : &*found;
}

void Document::locate(Problems& problems) const {
  std::map<const Layer*, std::multimap<std::string, Problem*>> by_layer;
  for (Problem& problem : problems) {
    if (!problem.file.empty()) continue;
    std::string field = problem.path;
    while (!last_to_give(field) && field.find('.') != field.npos) field.erase(field.rfind('.'));
    const Layer* layer = last_to_give(field);
    // A flag that set only a neighbour of the field is not to blame.
    const bool neighbour = layer && layer->text.empty() && field != problem.path;
    problem.file = layer && !neighbour ? layer->origin : file_;
    if (layer && !layer->text.empty()) by_layer[layer].emplace(field, &problem);
  }
  for (const auto& [layer, located] : by_layer) {
    std::set<std::string> fields;
    for (const auto& [field, problem] : located) fields.insert(field);
    std::map<std::string, int> lines = lines_of_paths(layer->text, fields);
    for (const auto& [field, problem] : located) problem->file = at_line(problem->file, lines[field]);
  }
  const auto by_place = [](const Problem& problem) { return std::pair(problem.file.size(), problem.file); };
  std::ranges::stable_sort(problems, {}, by_place);
}

}  // namespace clustersim
