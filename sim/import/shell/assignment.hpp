#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/import/shell/expansion.hpp"
#include "sim/import/shell/syntax.hpp"

namespace clustersim {

/// The ways in which a script changes its variables. Each throws BadValue as the expander does.
class ShellAssigner {
 public:
  explicit ShellAssigner(ShellExpander& shell) : shell_(shell) {}

  static bool is_assignment(const ShellWord& word);
  void assign(const ShellWord& word);
  /// `export`, `local`, `declare` and their like, with the command's name first.
  void declare(std::span<const ShellWord> words, bool in_function);
  /// `let` and `(( ))`, whose value it returns.
  std::string calculate(std::string_view expression);
  /// Follows `shift`, `unset`, `read` and the other builtins that change variables. False for any other.
  bool run_builtin(const std::string& name, const ShellValue& arguments);

  /// Closing a scope puts back the variables that were made local to it.
  void open_scope() { scopes_.emplace_back(); }
  void make_local(const ShellWord& word);
  void close_scope();

 private:
  void assign_element(const std::string& name, std::string_view subscript, std::string text);
  void make_unknown(const std::string& name);

  ShellExpander& shell_;
  std::vector<std::map<std::string, std::optional<ShellValue>>> scopes_;
  std::set<std::string> integers_;
  std::map<std::string, std::string> references_;  // Of `declare -n`, which is not followed.
};

}  // namespace clustersim
