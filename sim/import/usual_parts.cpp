#include "sim/import/usual_parts.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/storage/checkpoint_spec.hpp"
#include "models/units/errors.hpp"
#include "models/units/readable.hpp"
#include "models/workload/layers/transformer.hpp"
#include "sim/scenario/document.hpp"

namespace clustersim {

Draft pinned_draft(const std::vector<std::string>& sets, const InputFiles& files) {
  Json pinned = Document("{}", "the command line", sets, files).merged();
  if (std::ranges::none_of(sets, [](const std::string& set) { return set.starts_with("name="); }))
    pinned.erase("name");
  return Draft(std::move(pinned), files);
}

void spread_over_nodes(double gpus, Draft& draft) {
  if (!draft.gpus_per_node()) draft.assume("cluster.node.gpus", 8, "as most servers have");
  const double each = draft.gpus_per_node().value_or(8);
  if (draft.pinned_nodes() && gpus != *draft.pinned_nodes() * each) {
    throw InputError("--gpus", "{} are not {} nodes of {}; give one of the two", gpus, *draft.pinned_nodes(),
                     each);
  }
  if (gpus > each && std::fmod(gpus, each) != 0) {
    throw InputError("--gpus", "{} do not fill a whole number of nodes of {}; use {} or {}", gpus, each,
                     std::floor(gpus / each) * each, std::ceil(gpus / each) * each);
  }
  if (gpus < each) draft.set("cluster.node.gpus", gpus);
  draft.set("cluster.nodes", std::ceil(gpus / each));
}

std::optional<std::pair<std::string, std::string>> list_price_of(const std::string& gpu) {
  for (const std::string_view name : preset_names("prices")) {
    const Json& entry = find_preset("prices", name);
    if (!name.starts_with("oci-") || entry.value("gpu", "") != gpu) continue;
    return std::pair(std::string(name),
                     fmt::format("OCI's list price of ${} per GPU-hour; give your own with --gpu-hour.",
                                 entry["value"]["gpu_hour"].get<double>()));
  }
  return std::nullopt;
}

std::string usual_title(const Json& scenario, double gpus) {
  const std::string model = preset_at(scenario, "job.model", "model");
  const std::string gpu = gpu_preset_of(scenario);
  return fmt::format("{} on {} {}", model.empty() ? "A model" : model, with_commas(gpus),
                     gpu.empty() ? "GPUs" : gpu);
}

void assume_shared_tier(const std::string& path, Draft& draft) {
  constexpr Bytes for_each_node = terabytes(2);  // At this tier, 1 GB/s.
  constexpr Bytes smallest = terabytes(32);
  draft.fill(path, "shared");
  const Json* name = draft.find(path);
  if (!name || *name != "shared") return;
  const Json* tier = draft.find("storage.shared");
  if (tier && (!tier->is_object() || tier->contains("preset") || tier->contains("kind"))) return;
  const CheckpointSpec usual;
  const auto model = draft.model();
  const double copies = draft.number("job.checkpoint.keep").value_or(usual.keep.count) + 1;
  const double each = draft.number("job.checkpoint.bytes_per_parameter").value_or(usual.bytes_per_parameter);
  Bytes needed{model ? Transformer(*model).parameters() * each * copies : 0};
  if (const Json* size = draft.find("job.data.size"); size && size->is_string()) {
    needed += read_value("job.data.size", [&] { return parse<Bytes>(size->get<std::string>()); });
  }
  const Bytes capacity =
      std::max({smallest, needed * 1.5,
                for_each_node * (draft.gpus().value_or(0) / draft.gpus_per_node().value_or(1))});
  draft.assume_fields(
      "storage.shared",
      {{"preset", "oci-lustre-500"},
       {"capacity", fmt::format("{} TB", std::ceil(std::min(capacity / terabytes(1), 1e12)))}},
      "Lustre, with at least 1 GB/s per node and room for the data and the checkpoints.");
}

}  // namespace clustersim
