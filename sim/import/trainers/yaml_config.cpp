#include <algorithm>

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "models/fields/codec.hpp"
#include "sim/import/shell/unknown_values.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t largest_yaml_config = std::size_t{1} << 20;
constexpr int deepest_yaml_config = 20;

using Entries = std::map<std::string, Settings::Entry>;

class YamlFlattener {
 public:
  void add(const YAML::Node& node, const std::string& key, int depth) {
    spend(node, key.size(), depth);
    if (node.IsMap()) {
      for (const auto& pair : node) {
        const std::string name = pair.first.as<std::string>("?");
        if (name != "<<") add(pair.second, key.empty() ? name : fmt::format("{}.{}", key, name), depth + 1);
      }
      if (const YAML::Node shared = node["<<"]) add_shared(shared, key, depth + 1);
      return;
    }
    Settings::Entry entry{.line = node.Mark().line + 1};
    add_values(node, entry.values, depth);
    if (entry.values.empty() || (shared_ > 0 && entries.contains(key))) return;
    entries[key] = std::move(entry);
  }

  Entries entries;

 private:
  /// Aliases can make a small file expand without end.
  void spend(const YAML::Node& node, std::size_t bytes, int depth) {
    spent_ += bytes + 16;
    if (spent_ > 8 * largest_yaml_config || depth > deepest_yaml_config)
      throw YAML::Exception(node.Mark(), "it nests too deeply, or its aliases expand too far");
  }

  void add_shared(const YAML::Node& node, const std::string& key, int depth) {
    ++shared_;
    if (node.IsSequence()) {
      for (const YAML::Node& item : node) add(item, key, depth);
    } else {
      add(node, key, depth);
    }
    --shared_;
  }

  void add_values(const YAML::Node& node, std::vector<std::string>& values, int depth) {
    spend(node, node.IsScalar() ? node.Scalar().size() : 0, depth);
    if (node.IsSequence()) {
      for (const YAML::Node& item : node) {
        add_values(item, values, depth + 1);
        if (item.IsSequence()) values.emplace_back("|");  // As a pipeline's layout ends a stage.
      }
    } else if (node.IsScalar() && !node.Scalar().empty() && node.Scalar() != "None") {
      bool flag = false;
      const bool is_flag = node.Scalar().size() > 1 && YAML::convert<bool>::decode(node, flag);
      values.push_back(is_flag ? fmt::to_string(flag) : unmarkable(as_utf8(node.Scalar())));
    }
  }

  std::size_t spent_ = 0;
  int shared_ = 0;
};

/// What `${name}` stands for in the value of `key`: a variable, which may have a default, a key, or with dots
/// before it, a neighbour.
std::optional<std::string> referred_to(std::string name, std::string key, const Entries& entries,
                                       const std::map<std::string, std::string>& environment) {
  const bool by_hydra = name.starts_with("oc.env:");
  const std::string variable = by_hydra ? name.substr(7) : name;
  const std::size_t end = variable.find(by_hydra ? "," : ":-");
  if (const auto given = environment.find(variable.substr(0, end)); given != environment.end())
    return unmarkable(given->second);
  if (end != variable.npos)
    return std::string(trimmed(std::string_view(variable).substr(end + (by_hydra ? 1 : 2))));
  if (name.starts_with('.')) {
    for (; name.starts_with('.'); name.erase(0, 1))
      key.resize(key.rfind('.') == key.npos ? 0 : key.rfind('.'));
    if (!key.empty()) name.insert(0, key + '.');
  }
  // NeMo's launcher mounts the file under "training".
  const auto found =
      entries.find(name.starts_with("training.") && !entries.contains(name) ? name.substr(9) : name);
  if (found == entries.end() || found->second.values.size() != 1) return std::nullopt;
  return found->second.values.front();
}

void fill_references(std::string& value, const std::string& key, const Entries& entries,
                     const std::map<std::string, std::string>& environment) {
  constexpr int most_references = 8;
  constexpr std::size_t longest_value = 1000;
  if (value == "???") value = unknown_mark("the file leaves it unset");
  for (int filled = 0; value.find("${") != value.npos; ++filled) {
    const std::size_t start = value.rfind("${");
    const std::size_t end = value.find('}', start);
    const std::string name = value.substr(start + 2, end - start - 2);
    const auto found = referred_to(name, key, entries, environment);
    if (!found || end == value.npos || filled == most_references || found->size() > longest_value) {
      value = unknown_mark(fmt::format("the file does not give {:.80}", without_marks(name)));
      return;
    }
    value.replace(start, end - start + 1, *found);
  }
}

}  // namespace

Settings settings_in_yaml(std::string_view text, const std::map<std::string, std::string>& environment,
                          Draft& draft) {
  if (text.size() > largest_yaml_config) draft.refuse("is larger than the limit of 1 MiB for a config");
  YamlFlattener flat;
  try {
    const YAML::Node root = YAML::Load(fmt::format("{}\n", fmt::join(lines_of(text, draft.file()), "\n")));
    if (!root.IsMap()) throw YAML::Exception(root.Mark(), "expected keys with their values");
    flat.add(root, "", 0);
  } catch (const YAML::Exception& error) {
    const char* const hint = text.find("\n\t") == text.npos ? "" : "; indent with spaces, not tabs";
    draft.refuse(fmt::format("not valid YAML: {:.200}{}", as_utf8(error.msg), hint), error.mark.line + 1);
  }
  Entries overridden = flat.entries;
  for (const auto& [key, value] : draft.overrides) overridden[key] = {{value}};
  Settings config(draft);
  for (auto [key, entry] : flat.entries) {
    for (std::string& value : entry.values) fill_references(value, key, overridden, environment);
    config.add(as_utf8(key), std::move(entry));
  }
  return config;
}

void read_trainer_config(std::string_view text, const ImportOptions& options, Draft& draft) {
  Settings config = settings_in_yaml(text, options.environment, draft);
  if (config.any_under({"distributed_type", "compute_environment"})) {
    draft.has_accelerate_file = true;
    return read_accelerate(config, draft);
  }
  take_overrides(config, draft);
  if (config.any_under({"base_model", "model_name_or_path", "model.pretrained_model_name_or_path"}))
    return read_huggingface_trainer(config, draft);
  if (!config.any_under({"MODEL_ARGS.", "language_model.", "model.", "train."}))
    draft.refuse("is YAML, but names no model; is its indentation right?");
  read_megatron_config(config, draft);
}

}  // namespace clustersim
