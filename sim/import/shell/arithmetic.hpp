#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace clustersim {

using NameValue = std::function<std::optional<std::int64_t>(const std::string& name)>;

/// An integer expression, as in the shell's $(( )). None if it is malformed, divides by zero, overflows,
/// assigns, or uses a name that has no value.
std::optional<std::int64_t> evaluate_arithmetic(std::string_view text, const NameValue& value_of);

}  // namespace clustersim
