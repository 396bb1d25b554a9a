#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clustersim {

/// Writes out Megatron's patterns, where `x*n` repeats a letter or a bracket: `Et*3|(t|)*2L` is
/// "Ettt|t|t|L", and `[0]*1+[1]*2` is "011". None if it is malformed, or longer than any model.
std::optional<std::string> expand_repetition(std::string_view pattern);

}  // namespace clustersim
