#pragma once

#include <span>
#include <string>
#include <string_view>

namespace clustersim {

/// For the name of a real thing of the same kind as the `known` ones, which is not modelled: says so, and
/// what to do. Otherwise empty.
std::string why_not_modelled(std::string_view name, std::span<const std::string_view> known);

}  // namespace clustersim
