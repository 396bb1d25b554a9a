#include <cmath>
#include <set>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/scenario/validate/validate.hpp"

namespace clustersim {
namespace {

constexpr std::size_t most_tiers = 64;

/// The caches from `name` on. False where one comes up twice, in a cycle or by two routes.
bool collect_caches(const TierSpecs& tiers, const std::string& name, std::set<std::string>& caches) {
  const TierSpec& tier = tiers.at(name);
  if (!tier.is_cache()) return true;
  if (!caches.insert(name).second) return false;
  return std::ranges::all_of(
      backends_of(tier), [&](const auto& backend) { return collect_caches(tiers, backend.first, caches); });
}

std::string backend_path(const std::string& name, const TierSpec& tier) {
  return fmt::format("storage.{}.{}", name, tier.backend ? "backend" : "backends");
}

void validate_backends(const TierSpecs& tiers, Problems& problems) {
  const std::size_t before = problems.size();
  for (const auto& [name, tier] : tiers) {
    if (!tier.is_cache()) continue;
    const std::string path = backend_path(name, tier);
    double total = 0;
    for (const auto& [backend, share] : backends_of(tier)) {
      total += share;
      const TierSpec* behind = named_tier(tiers, backend, path, problems);
      if (behind && behind->kind == TierKind::page_cache) {
        add_problem(problems, path,
                    "names a page cache, which only its own node can read; put the page cache in front");
      } else if (behind && behind->kind == TierKind::local_nvme && tier.dedicated()) {
        add_problem(problems, path, "names the GPU nodes' drives, which a dedicated cache cannot read");
      }
    }
    if (std::abs(total - 1) > 1e-6)
      add_problem(problems, path, "has shares that sum to {}; make that 1", total);
  }
  for (const auto& [name, tier] : tiers) {
    std::set<std::string> caches;
    if (problems.size() > before || collect_caches(tiers, name, caches)) continue;
    add_problem(problems, backend_path(name, tier),
                "reaches one cache twice, as in a cycle; end each chain at a tier that is not a cache");
  }
}

void validate_shared_cores(const Scenario& scenario, Problems& problems) {
  double taken = 0;
  for (const auto& [name, tier] : scenario.storage) {
    if (!tier.on_nodes() || !tier.worker_cores) continue;
    taken += *tier.worker_cores;
    if (taken < scenario.cluster.node.host.cores) continue;
    add_problem(problems, fmt::format("storage.{}.worker_cores", name),
                "leaves none of a node's {} cores; lower it", scenario.cluster.node.host.cores);
  }
}

/// What `job.data` and `storage_load` have in common.
void validate_source(Scenario& scenario, const std::string& path, const std::string& from,
                     const std::optional<Bytes>& size, Bytes item, Problems& problems) {
  if (size && *size < item) {
    add_problem(problems, path + ".size", "got {}, which is less than one of its {} items; raise it",
                readable(*size), readable(item));
  }
  if (!named_tier(scenario.storage, from, path + ".from", problems) || size) return;
  std::set<std::string> caches;
  collect_caches(scenario.storage, from, caches);
  if (!caches.empty()) {
    add_problem(problems, path + ".size",
                "is missing; a cache's hit rate depends on it, so give it, such as \"4 TB\"");
  } else {
    scenario.assumptions.push_back(path + " has no size, so it takes no room and is never read twice.");
  }
}

void validate_ingest(const Scenario& scenario, const DataSpec& data, Problems& problems) {
  const IngestSpec& ingest = *data.ingest;
  const FieldProblems refuse{problems, "job.data.ingest"};
  if (!data.size) add_problem(problems, "job.data.size", "is missing; the ingest needs it");
  const auto check_tier = [&](const std::string& name, const char* field) {
    const TierSpec* tier =
        named_tier(scenario.storage, name, std::string("job.data.ingest") + field, problems);
    if (tier && tier->is_cache()) refuse(field, "names a cache, which may evict data; name another tier");
    if (tier && tier->on_nodes() && ingest.ahead)
      refuse(field, "is on the GPU nodes, which are not yet rented during an ingest done ahead");
  };
  check_tier(ingest.from, ".from");
  if (ingest.via) check_tier(*ingest.via, ".via");
  if (ingest.via == ingest.from)
    refuse(".via", "is the tier that the data comes from; name another, or leave it out");
  if (ingest.from == data.from && !ingest.preprocesses()) {
    refuse(".from", "is job.data.from, so there is nothing to do; name the tier that holds the raw data");
  }
  if (ingest.gpu_per_sample.si > 0 && ingest.cpu_nodes)
    refuse(".gpu_per_sample", "needs GPUs, and cpu_nodes do the work; remove one of the two");
  if (ingest.ahead && !ingest.cpu_nodes)
    refuse(".cpu_nodes", "is missing; an ingest done before the GPUs are rented needs other nodes");
  std::set<std::string> written;
  if (!ingest.ahead || !scenario.storage.contains(data.from)) return;
  collect_caches(scenario.storage, data.from, written);
  written.insert(data.from);
  for (const std::string& name : std::set(written)) {
    for (const auto& [backend, share] : backends_of(scenario.storage.at(name))) written.insert(backend);
  }
  for (const std::string& name : written) {
    const TierSpec& tier = scenario.storage.at(name);
    const bool staged = name == data.from && tier.kind == TierKind::cache && !tier.warm.value_or(false) &&
                        !tier.preload.value_or(false);
    if (tier.kind != TierKind::local_nvme && !(staged && tier.on_nodes())) continue;
    refuse(".ahead", R"(cannot fill "{}", which is on the GPU nodes; turn it off)", name);
  }
}

}  // namespace

const TierSpec* named_tier(const TierSpecs& tiers, const std::string& name, const std::string& path,
                           Problems& problems) {
  if (const auto found = tiers.find(name); found != tiers.end()) return &found->second;
  const auto names = mapped(tiers, [](const auto& tier) { return std::string_view(tier.first); });
  add_problem(problems, path, R"(no tier is called "{:.80}"; {})", name,
              names.empty() ? "add it under storage" : suggestion(name, names));
  return nullptr;
}

void validate_storage(Scenario& scenario, Problems& problems) {
  if (scenario.storage.size() > most_tiers) {
    add_problem(problems, "storage", "has {} tiers, which exceeds the limit of {}", scenario.storage.size(),
                most_tiers);
    return;
  }
  const std::size_t before = problems.size();
  for (const auto& [name, tier] : scenario.storage) validate_tier(scenario, name, problems);
  if (problems.size() == before) validate_backends(scenario.storage, problems);
  if (problems.size() > before) return;
  validate_shared_cores(scenario, problems);
  if (const std::optional<StorageLoadSpec>& load = scenario.storage_load) {
    validate_source(scenario, "storage_load", load->from, load->size, load->object_size, problems);
  }
  if (scenario.model_load) validate_model_load(scenario, problems);
  if (!scenario.job) return;
  if (!scenario.job->data) {
    scenario.assumptions.emplace_back("No job.data: the job never waits for data.");
    return;
  }
  const DataSpec& data = *scenario.job->data;
  validate_source(scenario, "job.data", data.from, data.size, data.sample_size, problems);
  if (data.ingest) validate_ingest(scenario, data, problems);
}

}  // namespace clustersim
