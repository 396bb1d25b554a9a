#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "models/units/units.hpp"

namespace clustersim {

/// But for local drives and the caches, a tier is servers across a network, with the limits that its fields
/// give.
enum class TierKind { object, parallel_fs, nvme_of, nas, local_nvme, cache, page_cache };

struct TierTraits {
  std::string_view name;
  Seconds latency;  // Of a request, where the scenario gives none.
  bool flash;
};

/// By TierKind. The latencies are orders of magnitude, but for two that Oracle measured on OCI: its object
/// store's and an Alluxio cache's.
inline constexpr auto tier_traits = std::to_array<TierTraits>({
    {"object", milliseconds(24), false},
    {"parallel-fs", milliseconds(1), true},
    {"nvme-of", microseconds(150), true},
    {"nas", milliseconds(2), false},
    {"local-nvme", microseconds(100), true},
    {"cache", microseconds(450), true},
    {"page-cache", Seconds{}, false},
});

constexpr const TierTraits& traits_of(TierKind kind) {
  return tier_traits.at(static_cast<std::size_t>(kind));
}

constexpr std::array<std::string_view, tier_traits.size()> names_of(TierKind) {
  std::array<std::string_view, tier_traits.size()> names;
  std::ranges::transform(tier_traits, names.begin(), &TierTraits::name);
  return names;
}

}  // namespace clustersim
