#include "models/catalog/traits.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/catalog/catalog_files.hpp"
#include "models/fields/codec.hpp"

namespace clustersim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Generation, matmul, attention, latency, nvls_speed,
                                                generic_kernels_suffice, blackwell_nvlink, has_superchip,
                                                launched)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(NumberFormat, bytes, fp8_units, speedup, block_scaled,
                                                cast_reads, generations, megatron_flags)

namespace {

/// A family's entries, numbered as the enum that stands for them: its enumerators first, then the rest.
template <class Traits>
struct Entries {
  nlohmann::json::object_t json;
  std::vector<std::string_view> names;
  std::vector<Traits> traits;

  Entries(std::string_view family, std::span<const std::string_view> enumerators)
      : names(enumerators.begin(), enumerators.end()) {
    for (const CatalogFile& file : catalog_files()) {
      if (file.family == family) json.merge(nlohmann::json::parse(file.json).get<nlohmann::json::object_t>());
    }
    for (const auto& [name, entry] : json) {
      if (std::ranges::count(names, name) == 0) names.emplace_back(name);
    }
    for (const std::string_view name : names) {
      const nlohmann::json& value = json.at(std::string(name)).at("value");
      const nlohmann::json read = traits.emplace_back(value.get<Traits>());
      for (const auto& [key, figure] : value.items())
        if (!read.contains(key))
          throw std::logic_error(
              fmt::format("the catalog's {} {} has an unknown key, {}", family, name, key));
    }
  }
};

const Entries<Generation>& generations() {
  static const Entries<Generation> all("generation", names_of(Architecture{}));
  return all;
}

const Entries<NumberFormat>& formats() {
  static const Entries<NumberFormat> all("format", names_of(Precision{}));
  return all;
}

}  // namespace

std::span<const std::string_view> choices_of(Architecture /*unused*/) { return generations().names; }
std::span<const std::string_view> choices_of(Precision /*unused*/) { return formats().names; }
const Generation& traits_of(Architecture architecture) {
  return generations().traits[static_cast<std::size_t>(architecture)];
}
const NumberFormat& traits_of(Precision precision) {
  return formats().traits[static_cast<std::size_t>(precision)];
}

std::string why_unsupported(Precision precision, const GpuSpec& gpu) {
  const NumberFormat& format = traits_of(precision);
  if (!format.generations.empty() && std::ranges::count(format.generations, name_of(gpu.architecture)) == 0) {
    return fmt::format("this GPU has no {}; use bf16, or a {} GPU", name_of(precision),
                       fmt::join(format.generations, " or "));
  }
  return format.fp8_units && !gpu.fp8_flops
             ? "this GPU has no FP8; use bf16, or give cluster.node.gpu.fp8_flops"
             : "";
}

}  // namespace clustersim
