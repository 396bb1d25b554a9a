#include <algorithm>
#include <map>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "models/units/errors.hpp"
#include "sim/import/readers.hpp"
#include "sim/import/topology/topology.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_names = 1 << 20;
constexpr std::size_t largest_yaml = std::size_t{4} << 20;

using Entry = std::map<std::string, std::string>;  // By the lower-case keys of topology.conf.

/// Gathers entries, and everything that is wrong with them.
class Collector {
 public:
  explicit Collector(Draft& draft) : draft_(draft) {}

  void add(Entry entry, int line) {
    problems_.attempt([&] { add_or_throw(std::move(entry), line); }, {.file = at_line(draft_.file(), line)});
    if (problems_.full() || room_ == 0) problems_.refuse_if_any();
  }

  void finish() {
    problems_.refuse_if_any();
    if (has_link_speed_) draft_.skip("LinkSpeed, which has no unit and which Slurm does not use");
    place_on_topology(topology_, draft_);
  }

 private:
  void add_or_throw(Entry entry, int line) {
    has_link_speed_ = entry.erase("linkspeed") > 0 || has_link_speed_;
    for (const auto& [key, value] : entry) {
      if (key == "include") throw BadValue("Include is not followed; join the files, and import that");
      if (key == "ringname") throw BadValue("a ring is not modelled");
      if (!contains(words_of("switchname blockname nodes switches blocksizes"), key)) {
        throw BadValue(R"("{:.80}" is not known; use SwitchName, Switches, Nodes, BlockName or BlockSizes)",
                       key);
      }
    }
    for (const std::string_view size : words_of(entry["blocksizes"], ", ")) {
      if (!(plain_number(size) >= 1)) throw BadValue(R"("{:.80}" is not a block size)", size);
      topology_.block_sizes.push_back(*plain_number(size));
    }
    const bool block = entry.contains("blockname");
    SlurmTopology::Group group{entry[block ? "blockname" : "switchname"], line, names(entry["nodes"]),
                               names(entry["switches"])};
    if (group.name.empty() && group.nodes.empty() && group.children.empty()) return;
    if (group.name.empty()) throw BadValue("has no SwitchName or BlockName");
    if (!group.nodes.empty() && !group.children.empty())
      throw BadValue("has both nodes and switches; keep one");
    if (group.nodes.empty() && group.children.empty())
      draft_.warn(fmt::format("{:.80} has nothing under it", group.name), line);
    (block ? topology_.blocks : topology_.switches).push_back(std::move(group));
  }

  std::vector<std::string> names(const std::string& list) {
    const std::size_t room =
        std::exchange(room_, room_ - std::min(room_, most_names / 8));  // What a failure costs.
    std::vector<std::string> found = expand_host_list(list, room);
    room_ = room - found.size();
    return found;
  }

  Draft& draft_;
  SlurmTopology topology_;
  ProblemCollector problems_;
  std::size_t room_ = most_names;
  bool has_link_speed_ = false;
};

Entry entry_of(std::string line) {
  std::erase(line, '"');
  Entry entry;
  std::string key;
  const std::vector<std::string_view> words = words_of(line);
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at];
    const std::size_t equals = word.find('=');
    const bool is_key = at == 0 || (equals != word.npos && equals > 0) ||
                        (at + 1 < words.size() && words[at + 1].starts_with('='));
    if (is_key) key = boost::to_lower_copy(std::string(word.substr(0, equals)));
    std::string& value = entry[key];
    if (equals != word.npos || !is_key)
      value +=
          fmt::format("{}{}", value.empty() ? "" : " ", word.substr(equals == word.npos ? 0 : equals + 1));
  }
  return entry;
}

/// A list is read as its items with commas between.
std::string yaml_text(const YAML::Node& node) {
  if (!node || node.IsNull()) return "";
  if (!node.IsSequence()) return node.as<std::string>();
  std::string text;
  for (const YAML::Node& item : node) {
    text += item.as<std::string>() + ",";
    if (text.size() > largest_yaml) throw YAML::Exception(item.Mark(), "its aliases expand too far");
  }
  return text;
}

YAML::Node chosen_topology(const YAML::Node& all, Draft& draft) {
  if (!all.IsSequence() || all.size() == 0)
    draft.refuse("topology.yaml is a list of entries, each with `topology:`");
  const auto is_default = [](const YAML::Node& entry) { return entry["cluster_default"].as<bool>(false); };
  const auto found = std::find_if(all.begin(), all.end(), is_default);
  const YAML::Node chosen = found == all.end() ? all[0] : YAML::Node(*found);
  if (all.size() > 1)
    draft.skip(fmt::format(R"(every topology but "{:.80}")", yaml_text(chosen["topology"])));
  return chosen;
}

}  // namespace

void read_topology_conf(std::string_view text, Draft& draft) {
  Collector collector(draft);
  const std::vector<std::string_view> lines = lines_of(text, draft.file());
  for (std::size_t at = 0; at < lines.size();) {
    const int first = static_cast<int>(at + 1);
    std::string whole;
    for (bool continues = true; continues && at < lines.size(); ++at) {
      const std::string_view code = lines[at].substr(0, lines[at].find('#'));
      continues = trimmed(code).ends_with('\\');
      whole += continues ? code.substr(0, code.rfind('\\')) : code;
    }
    if (!trimmed(whole).empty()) collector.add(entry_of(whole), first);
  }
  collector.finish();
}

void read_topology_yaml(std::string_view text, Draft& draft) {
  if (text.size() > largest_yaml) draft.refuse("is larger than the limit of 4 MiB for YAML");
  Collector collector(draft);
  try {
    const YAML::Node chosen = chosen_topology(
        YAML::Load(fmt::format("{}\n", fmt::join(lines_of(text, draft.file()), "\n"))), draft);
    const bool tree = chosen["tree"].IsDefined();
    if (!tree && !chosen["block"])
      draft.refuse("only a tree or a block topology is modelled", chosen.Mark().line + 1);
    const YAML::Node plugin = chosen[tree ? "tree" : "block"];
    if (!tree) collector.add({{"blocksizes", yaml_text(plugin["block_sizes"])}}, plugin.Mark().line + 1);
    for (const YAML::Node& group : plugin[tree ? "switches" : "blocks"]) {
      Entry entry;
      for (const auto& pair : group) {
        if (!group.IsMap()) throw YAML::Exception(group.Mark(), "expected keys with their values");
        const auto key = pair.first.as<std::string>();
        const std::string name = key == "children"                   ? "switches"
                                 : key == "switch" || key == "block" ? key + "name"
                                                                     : key;
        if (!entry.emplace(name, yaml_text(pair.second)).second) {
          throw YAML::Exception(pair.first.Mark(), key + " is given twice");
        }
      }
      collector.add(std::move(entry), group.Mark().line + 1);
    }
  } catch (const YAML::Exception& error) {
    draft.refuse(fmt::format("not a valid topology.yaml: {:.200}", as_utf8(error.msg)), error.mark.line + 1);
  }
  collector.finish();
}

}  // namespace clustersim
