#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clustersim {

using ShellValue = std::vector<std::string>;  // A plain variable has one element.

/// Variables, and the expansion of words against them. No command is ever run: see unknown_values.hpp.
class ShellExpander {
 public:
  /// The script's arguments are under "@".
  std::map<std::string, ShellValue> variables;
  /// Those that were read with no value, which the real environment might have given.
  std::set<std::string> unset_names;
  /// What the user says of variables. It also stands in for a value that only a real run can settle, unless
  /// the script has built on it.
  std::map<std::string, std::string> given;
  std::set<std::string> given_and_read;
  int line = 0;

  /// The arguments that a word becomes. Both throw BadValue past the limits on work and nesting.
  std::vector<std::string> fields(std::string_view word);
  /// Without splitting, as in an assignment.
  std::string text(std::string_view word);
  std::string here_document(std::string_view body);
  /// The number, or a mark. A variable that the expression changes becomes that mark too.
  std::string arithmetic(std::string_view expression);
  void note_use_of_given(const std::string& name);
  /// Counts bytes or steps against the limit.
  void spend(std::size_t work);

 private:
  class Fields;

  void expand(std::string_view word, bool quoted, Fields& out);
  /// Of the form that begins with `$` or a backquote. Returns its length.
  std::size_t substitute(std::string_view rest, bool quoted, Fields& out);
  void parameter(std::string_view inside, bool quoted, Fields& out);
  std::string command_output(std::string_view command);
  std::optional<ShellValue> look_up(const std::string& name, std::string_view subscript);

  std::set<std::string> built_on_;
  std::size_t spent_ = 0;
  int depth_ = 0;
};

/// The length of the variable's name that `text` begins with.
std::size_t name_length(std::string_view text);

using NameValue = std::function<std::optional<std::int64_t>(const std::string& name)>;

/// An integer expression, as in the shell's $(( )). None if it is malformed, divides by zero, overflows,
/// assigns, or uses a name that has no value.
std::optional<std::int64_t> evaluate_arithmetic(std::string_view text, const NameValue& value_of);

/// The verdict of `test`, `[` or `[[` on expanded operands, or none where it rests on a file or a doubt.
/// With `patterns`, the right side of `==` is a glob.
std::optional<bool> shell_test(std::span<const std::string> operands, bool patterns);

}  // namespace clustersim
