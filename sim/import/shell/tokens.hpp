#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sim/import/shell/syntax.hpp"

namespace clustersim {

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
