#pragma once

#include <optional>
#include <string>
#include <string_view>

// What reading a script cannot settle travels inside the text, as a mark that holds the reason. It survives
// concatenation and word splitting, so only a doubt that reaches a flag that matters stops an import.

namespace clustersim {

/// Stands for the output of a command, or comes before a word that only one side of a branch gives.
std::string unknown_mark(std::string_view reason);
/// Stands for a variable that the environment may or may not give. Tests and defaults take it as empty.
std::string unset_mark(std::string_view reason);

/// The reason in the first mark.
std::optional<std::string> doubt_in(std::string_view text);
std::string without_marks(std::string_view text);
std::string without_unset_marks(std::string_view text);
/// A script's own text, rid of the bytes that marks are made of.
std::string unmarkable(std::string text);

}  // namespace clustersim
