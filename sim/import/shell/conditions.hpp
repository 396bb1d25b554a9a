#pragma once

#include <optional>
#include <span>
#include <string>

namespace clustersim {

/// The verdict of `test`, `[` or `[[` on expanded operands, or none where it rests on a file or a doubt.
/// With `patterns`, the right side of `==` is a glob.
std::optional<bool> shell_test(std::span<const std::string> operands, bool patterns);

}  // namespace clustersim
