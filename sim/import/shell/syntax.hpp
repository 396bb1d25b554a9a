#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clustersim {

/// As written, with its quotes and `$` forms.
struct ShellWord {
  std::string text;
  std::optional<std::vector<std::string>> elements;  // Of NAME=( ... ), whose text ends at the `=`.
};

struct HereDocument {
  std::string body;
  bool expands = true;
};

struct ShellNode {
  enum class Kind {
    command,    // words
    sequence,   // children
    both,       // a && b
    either,     // a || b
    negation,   // ! a
    branch,     // condition, then, else
    loop,       // condition, body
    for_each,   // words: the variable, then the items; one child
    selection,  // words: the subject; children: the arms
    arm,        // words: the patterns; one child
    function,   // words: the name; one child
    subshell,   // one child
  };
  Kind kind = Kind::sequence;
  int line = 0;
  std::vector<ShellWord> words;
  std::vector<ShellNode> children;
  std::string written_file;  // What follows `>`.
  std::optional<HereDocument> here_document;
};

/// The part of bash that launch scripts use. Throws InputError, naming `file` and the line.
ShellNode parse_shell(std::string_view text, const std::string& file, int first_line = 1);

struct ShellToken {
  enum class Kind { word, control, redirection, end };
  Kind kind = Kind::end;
  std::string text;
  int line = 0;
  bool touches_previous = false;
  std::optional<HereDocument> here_document;
};

/// The last token is the end. Throws InputError.
std::vector<ShellToken> shell_tokens(std::string_view text, const std::string& file, int first_line);

/// Past the quotation, escape, `${ }` or `$( )` that begins at `at`, or else past one letter. npos if it is
/// never closed.
std::size_t end_of_shell_form(std::string_view text, std::size_t at, int depth = 0);

}  // namespace clustersim
