#include <map>

#include "models/fields/codec.hpp"
#include "models/network/collective.hpp"
#include "models/units/lists.hpp"
#include "sim/cli/command.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/field_tree.hpp"

namespace clustersim {
namespace {

enum class Shell { bash, zsh, fish };
constexpr std::array<std::string_view, 3> names_of(Shell) { return {"bash", "zsh", "fish"}; }

template <class Words>
std::string spaced(const Words& words) {
  return joined_by(words, " ");
}

void add_paths(const FieldTree& tree, const std::string& prefix, std::vector<std::string>& paths) {
  if (tree.type.shape != SlotType::Shape::object) return;
  for (const FieldTree& child : tree.children) {
    const std::string path = prefix + std::string(child.field.key);
    if (child.type.shape != SlotType::Shape::object || !child.type.preset_family.empty())
      paths.push_back(path + "=");
    add_paths(child, path + ".", paths);
  }
}

/// The words that may follow a flag, in any command.
std::map<std::string, std::string> flag_values() {
  std::vector<std::string> paths;
  add_paths(scenario_fields(), "", paths);
  return {{"--model", spaced(preset_names("model"))},
          {"--gpu", spaced(preset_names("gpu"))},
          {"--precision", spaced(choices_of(Precision{}))},
          {"--op", spaced(names_of(CollectiveOp{}))},
          {"--set", spaced(paths)},
          {"--vary", spaced(paths)}};
}

/// Defines `_clustersim_words COMMAND PREVIOUS CURRENT`, in what bash and zsh have in common.
std::string words_function() {
  std::string arms;
  std::vector<std::string> names;
  const auto add_arm = [&](const std::string& pattern, const std::string& words) {
    arms += fmt::format("    {}) echo '{}' ;;\n", pattern, words);
  };
  for (const auto& [flag, words] : flag_values()) add_arm(fmt::format("*' {} '*", flag), words);
  for (const CommandHelp& command : command_help()) {
    std::vector<std::string> flags =
        mapped(command.flags, [&](const FlagHelp& flag) { return flag.names.back(); });
    add_arm(fmt::format("'{} --format '*", command.name), spaced(command.formats));
    add_arm(fmt::format("'{} '*' -'*", command.name), spaced(flags));
    names.push_back(command.name);
  }
  add_arm("*' clustersim '* | */clustersim' '*", spaced(names));
  return fmt::format("_clustersim_words() {{\n  case \"$1 $2 $3\" in\n{}  esac\n}}\n", arms);
}

constexpr const char* bash_glue = R"sh(
_clustersim() {
  local current=${COMP_WORDS[COMP_CWORD]} words
  words=$(_clustersim_words "${COMP_WORDS[1]}" "${COMP_WORDS[COMP_CWORD - 1]}" "$current")
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
  return 0
}
complete -o default -F _clustersim clustersim
)sh";

constexpr const char* zsh_glue = R"sh(
_clustersim() {
  local -a found=($(_clustersim_words "$words[2]" "$words[CURRENT - 1]" "$words[CURRENT]"))
  if [[ $found[1] == *= ]]; then compadd -S '' -a found; else compadd -a found || _files; fi
}
if [[ $funcstack[1] == _clustersim ]]; then _clustersim "$@"; else compdef _clustersim clustersim; fi
)sh";

std::string fish_quoted(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text)
    quoted += fmt::format("{}{}", letter == '\'' || letter == '\\' ? "\\" : "", letter);
  return quoted + "'";
}

std::string fish_script() {
  std::map<std::string, std::string> values = flag_values();
  std::string text;
  for (const CommandHelp& command : command_help()) {
    text += fmt::format("complete -c clustersim -n __fish_use_subcommand -f -a {} -d {}\n", command.name,
                        fish_quoted(command.help));
    values["--format"] = spaced(command.formats);
    for (const FlagHelp& flag : command.flags) {
      const std::string& name = flag.names.back();
      const std::string value = values.contains(name) ? " -x -a " + fish_quoted(values[name]) : " -r";
      text += fmt::format("complete -c clustersim -n '__fish_seen_subcommand_from {}' -l {}{} -d {}\n",
                          command.name, name.substr(2), flag.value_name.empty() ? "" : value,
                          fish_quoted(flag.help));
    }
  }
  return text;
}

}  // namespace

Outcome write_completion(const Arguments& given) {
  const Shell shell = read_value("SHELL", [&] { return Codec<Shell>::read(given.operand(), {}); });
  if (shell == Shell::fish) return {{fish_script()}};
  return {{shell == Shell::bash ? words_function() + bash_glue
                                : "#compdef clustersim\n" + words_function() + zsh_glue}};
}

}  // namespace clustersim
