#include "sim/study/init/starting_scenario.hpp"

#include <algorithm>
#include <cmath>

#include "models/fields/codec.hpp"
#include "models/reliability/fault_model.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "models/workload/layers/transformer.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "sim/import/usual_parts.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/simulation/simulate.hpp"
#include "sim/study/init/tasks.hpp"
#include "sim/study/optimize/round_search.hpp"

namespace clustersim {
namespace {

constexpr const char* origin = "the command line";
constexpr SearchEffort quick_search{.most_simulations = 8};
constexpr Bytes token_size{4};

/// Whether the last word on it is `--set PATH=null`.
bool is_removed(const std::string& path, const std::vector<std::string>& sets) {
  const auto last =
      std::find_if(sets.rbegin(), sets.rend(), [&](const std::string& set) { return set.starts_with(path); });
  return last != sets.rend() && *last == path + "=null";
}

void require_essentials(bool has_gpus, const Draft& draft) {
  Problems problems;
  if (!draft.find("job.model"))
    add_problem(problems, "--model",
                "is missing; give a config.json, or a preset from `clustersim catalog model`");
  if (!draft.find("cluster.node.gpu") && !draft.find("cluster.node.preset"))
    add_problem(problems, "--gpu", "is missing; give a preset from `clustersim catalog gpu`");
  if (draft.find("job.phases"))
    add_problem(problems, "job.phases",
                "init chooses a layout for one phase only; add the phases to the scenario that it writes");
  if (!has_gpus && !draft.find("cluster.nodes") && !draft.find("cluster.racks"))
    add_problem(problems, "--gpus", "is missing; give the number of GPUs to train on");
  if (!problems.empty()) throw InputError(std::move(problems));
}

Scenario parsed(const Json& scenario, const InputFiles& files, const std::vector<std::string>& sets = {}) {
  try {
    return parse_scenario(scenario.dump(), sets, origin, files);
  } catch (InputError& error) {
    for (Problem& problem : error.problems) {
      if (problem.file.starts_with(origin)) problem.file.clear();  // Lines of a text that nobody has seen.
    }
    throw InputError(std::move(error.problems));
  }
}

/// The storage and the operations follow the layout, so what --set gave of them need not be valid before.
Json without_storage(const Draft& draft) {
  Json scenario = draft.scenario();
  for (const char* key : {"storage", "storage_load", "operations"}) scenario.erase(key);
  if (Json& job = scenario["job"]; job.is_object()) {
    for (const char* key : {"data", "checkpoint"}) job.erase(key);
  }
  return scenario;
}

/// A rack that the GPUs do not fill evenly trains with a power of two, as the rest are its spares.
void assume_rack(const std::string& gpu, Draft& draft) {
  const double rack = gpu.empty() ? 0 : find_preset("gpu", gpu).at("value").value("rack_gpus", 0);
  const double gpus = draft.gpus().value_or(0);
  if (rack == 0 || gpus <= draft.gpus_per_node() || draft.find("cluster.racks")) return;
  const double binary = std::exp2(std::floor(std::log2(rack)));
  const double domain =
      std::min(gpus, std::fmod(gpus, binary) == 0 && std::fmod(gpus, rack) != 0 ? binary : rack);
  draft.assume("cluster.nvlink.domain", domain,
               fmt::format("{} of the {} GPUs in each NVLink rack are used for training.", domain, rack));
}

void assume_work(const ModelSpec& model, Draft& draft) {
  constexpr int usual_sequence = 8192;
  constexpr double tokens_a_parameter = 20;
  const int sequence = model.learned_positions.value_or(0) > 0 ? *model.learned_positions : usual_sequence;
  const int whole = sequence > 64 ? sequence / 64 * 64 : sequence;  // OPT's table has two extra rows.
  draft.assume("job.sequence_length", whole, "a usual length for this model, in tokens.");
  const double billions = std::ceil(Transformer(model).active_parameters() * tokens_a_parameter / 1e9);
  draft.assume("job.target", {{"tokens", fmt::format("{}B", billions)}},
               "20 tokens per active parameter (Hoffmann et al., arXiv:2203.15556).");
}

/// Llama 3 had 4M to 16M tokens a step, and NVIDIA's recipes for fine-tuning it have 128K.
int usual_batch(int gpus, const JobSpec& job, TrainingTask task) {
  const double tokens = task == TrainingTask::pre_train ? std::clamp(gpus * 0x1p14, 0x1p22, 0x1p24)
                                                        : std::max(gpus * 0x1p12, 0x1p17);
  return divisible_batch(
      gpus, tokens / (task == TrainingTask::pre_train ? *job.sequence_length : *job.tokens_per_sample()));
}

/// Among the layouts that trainers commonly run, unless none of those fits.
LayoutSearch search_usual_layouts(const Scenario& scenario, const LayoutSpace& space,
                                  const TaskProgress& progress) {
  constexpr int most_chunks = 8;
  LayoutSpace usual = space;
  usual.spare_memory = usual_spare_memory;
  usual.kept.insert({LayoutField::sequence_parallel, LayoutField::shard_group});
  usual.allowed = [](const LayoutChoice& choice) {
    const ParallelismSpec& split = choice.parallelism;
    return split.virtual_stages <= most_chunks &&
           (split.zero == 1 || (split.zero == 3 && split.pipeline == 1));
  };
  const LayoutSearch search = search_layouts(scenario, {}, usual, quick_search, progress);
  return search.best.empty() ? search_layouts(scenario, {}, space, quick_search, progress) : search;
}

[[noreturn]] void nothing_fits(Scenario scenario, const LayoutSpace& space, bool batch_given,
                               TrainingTask task, const TaskProgress& progress) {
  constexpr int most_doublings = 12;
  std::string text =
      fmt::format("no layout of this job{} fits in the memory of {} GPUs",
                  space.kept.empty() ? "" : ", with the fields that you set,", scenario.cluster.gpus());
  if (scenario.job->adapter && !scenario.job->quantizes_weights())
    text += " (--set job.adapter.kind=qlora needs less)";
  for (int doubling = 0; doubling < most_doublings && scenario.cluster.gpus() * 2 <= most_gpus; ++doubling) {
    scenario.cluster.nodes *= 2;
    const int gpus = scenario.cluster.gpus();
    if (!batch_given) scenario.job->global_batch = usual_batch(gpus, *scenario.job, task);
    if (checkpoint_size(*scenario.job) > scenario.cluster.node.gpu.memory * gpus) continue;
    if (!search_layouts(scenario, {}, space, {.most_simulations = 1}, progress).best.empty())
      throw Infeasible("{}; it fits with --gpus {}", text, gpus);
  }
  throw Infeasible(text +
                   "; shorten the sequence, or give a batch that divides among the data-parallel replicas");
}

void assume_software(const std::string& set, Draft& draft) {
  // A preset that is given alone would replace these.
  if (const Json* preset = draft.find("job.stack.preset"))
    draft.merge({{"job", {{"stack", {{"preset", *preset}}}}}});
  const Json stack = Document("{}", origin, {set}).merged()["job"]["stack"];
  draft.assume("job.stack." + stack.begin().key(), stack.front(),
               "the fastest setting that this software supports.");
}

LayoutSpace space_left_by(const Draft& draft) {
  LayoutSpace space{.tunes = true};
  for (const LayoutField field : each<LayoutField>()) {
    for (const std::string& path : paths_of(field)) {
      if (draft.find(path)) space.kept.insert(field);
    }
  }
  return space;
}

/// What --set gave of the generator's layout or of the split stays, since the draft holds it above these.
void choose_round(Draft& draft, const TaskProgress& progress) {
  const bool keeps_split = draft.find("job.rl.generation_gpus") != nullptr;
  const Json* placement = draft.find("job.rl.placement");
  std::vector<std::string> stand_in;
  if (!keeps_split && placement && *placement == "separate")
    stand_in.emplace_back("job.rl.generation_gpus=1");
  Scenario scenario = parsed(without_storage(draft), draft.files(), stand_in);
  if (!stand_in.empty()) scenario.job->rl->generation_gpus.reset();
  const LayoutSpace space = space_left_by(draft);
  const RoundSearch search = search_rounds(
      scenario, {}, space,
      {keeps_split, draft.find("job.generation.tensor") || draft.find("job.generation.expert")}, progress);
  if (search.best.empty())
    throw Infeasible(
        "no layout of this job fits in the memory of {} GPUs; use more, or train an adapter with --set "
        "job.adapter.kind=lora",
        scenario.cluster.gpus());
  draft.merge(Document("{}", origin, search.best.front().sets).merged());
  if (!scenario.job->rl) return;
  if (!draft.find("job.stack.preset"))
    draft.mark_assumed("job.stack", "Megatron-Core, the fastest of the presets.");
  draft.mark_assumed("job.parallelism",
                     "the fastest layouts of the trainer and the generator in a short search.");
}

void choose_layout(Draft& draft, TrainingTask task, const TaskProgress& progress) {
  if (draft.find("job.recompute_layers")) draft.fill("job.recompute", "full");
  if (draft.find("job.recompute_modules")) draft.fill("job.recompute", "selective");
  if (draft.find("job.generation")) return choose_round(draft, progress);
  const std::optional<double> given = draft.number("job.global_batch");
  // A batch that any layout divides stands in, since the one given need not suit a layout not yet chosen.
  const double micro_batch = draft.number("job.micro_batch").value_or(1);
  const Json* schedule = draft.find("job.parallelism.schedule");
  const bool two_way = schedule && *schedule == "dualpipe";
  std::vector sets{
      fmt::format("job.global_batch={}", draft.gpus().value_or(1) * micro_batch * (two_way ? 2 : 1))};
  if (two_way && !draft.find("job.parallelism.pipeline")) sets.emplace_back("job.parallelism.pipeline=2");
  Scenario scenario = parsed(without_storage(draft), draft.files(), sets);
  JobSpec& job = *scenario.job;
  if (job.model.emulated()) return;
  const bool layout_given =
      std::ranges::all_of(layout_fields, [&](const char* field) { return draft.find(field) != nullptr; });
  if (!draft.find("job.stack.preset"))
    draft.mark_assumed("job.stack", "Megatron-Core, the fastest of the presets.");
  const LayoutSpace space = space_left_by(draft);
  if (draft.find("job.global_batch") && !(given >= 1 && given <= 2e9 && given == std::floor(*given)))
    throw InputError("job.global_batch", "expected a whole number from 1 to two billion");
  const int gpus = scenario.cluster.gpus();
  job.global_batch = given ? static_cast<int>(*given) : usual_batch(gpus, job, task);
  LayoutSearch search = search_usual_layouts(scenario, space, progress);
  if (search.best.empty() && !given && *job.global_batch < gpus * micro_batch) {
    job.global_batch = gpus * job.micro_batch;
    search = search_usual_layouts(scenario, space, progress);
  }
  if (search.valid_splits == 0) {
    throw InputError("job.global_batch",
                     "no layout divides a batch of {} among {} GPUs; use a multiple of {}", *job.global_batch,
                     gpus, gpus * micro_batch);
  }
  if (search.best.empty()) nothing_fits(scenario, space, given.has_value(), task, progress);

  draft.assume("job.global_batch", *job.global_batch,
               fmt::format("{} samples ({} tokens) per step.", with_commas(*job.global_batch),
                           readable_count(*job.tokens_per_step())));
  const LayoutChoice& best = search.best.front().choice;
  std::vector<std::string> layout;
  for (const std::string& set : best.sets_over(scenario)) {
    if (set.starts_with("job.stack.")) {
      assume_software(set, draft);
    } else {
      layout.push_back(set);
      if (layout_given)
        draft.mark_assumed(set.substr(0, set.find('=')),
                           "the fastest setting that fits in memory with your layout.");
    }
  }
  draft.merge(Document("{}", origin, layout).merged());
  draft.fill("job.parallelism.tensor", best.parallelism.tensor);
  draft.fill("job.parallelism.pipeline", best.parallelism.pipeline);
  draft.fill("job.parallelism.zero", best.parallelism.zero);
  if (layout_given) return;
  const std::string gpu = gpu_preset_of(draft.scenario());
  draft.mark_assumed("job.parallelism", fmt::format("the fastest layout that a short search found for {} {}.",
                                                    with_commas(gpus), gpu.empty() ? "GPUs" : gpu));
}

void assume_storage(const Scenario& scenario, const std::vector<std::string>& sets, Draft& draft) {
  const JobSpec& job = *scenario.job;
  if (!is_removed("job.data", sets) && !draft.find("job.data.sample_size") && !job.model.emulated() &&
      !job.model.vision) {
    Json data{{"sample_size", exact_text(token_size * (job.generation ? job.generation->prompt_tokens
                                                                      : *job.sequence_length))}};
    if (job.target.tokens && !job.generation)
      data["size"] =
          exact_text(token_size * std::max<double>(job.target.tokens->value, *job.sequence_length));
    draft.assume_fields("job.data", data,
                        job.target.epochs ? "tokenised text at 4 bytes per token."
                                          : "tokenised text at 4 bytes per token, read once.");
  }
  const bool saves = !is_removed("job.checkpoint", sets) && (!job.model.emulated() || job.model.state_size);
  if (saves) {
    draft.assume("job.checkpoint.overhead", "6.3 s",
                 "the pause that PyTorch measured for a background write.");
    draft.assume("job.checkpoint.mode", "async", "written in the background.");
  }
  if (draft.find("job.data")) assume_shared_tier("job.data.from", draft);
  if (saves) assume_shared_tier("job.checkpoint.to", draft);
}

void assume_failures(const ClusterSpec& cluster, Draft& draft) {
  constexpr int nodes_a_spare = 50;
  constexpr int fewest_nodes_with_a_spare = 16;
  if (!draft.find("reliability.node_mtbf") && !draft.find("reliability.gpu_mtbf"))
    draft.assume("reliability.preset", "meta-llama3", "parts fail as often as in Meta's Llama 3 run.");
  draft.assume("reliability.repair_time", "6 h", "the time until a failed node is back.");
  const int nodes = cluster.nodes;
  if (nodes < fewest_nodes_with_a_spare || cluster.racks || cluster.nvlink.spares_per_domain > 0) return;
  const bool room_in_racks = cluster.gpus_per_domain() + cluster.node.gpus <= cluster.node.gpu.rack_gpus;
  if (room_in_racks && cluster.nodes_per_domain() > 1 && !draft.find("cluster.spares"))
    return draft.assume("cluster.nvlink.spares_per_domain", 1,
                        "one spare tray in each rack, inside its NVLink domain.");
  const int spares = (nodes + nodes_a_spare - 1) / nodes_a_spare;
  draft.assume("cluster.spares", spares, fmt::format("one spare per {} nodes.", nodes_a_spare));
}

/// Labs save about hourly, and more often where failures are frequent.
void assume_interval(const Scenario& scenario, Draft& draft) {
  if (!scenario.job->checkpoint) return;
  constexpr double intervals_a_failure = 10;
  constexpr Seconds unit = minutes(5);
  const ReliabilitySpec reliability = scenario.reliability.value_or(ReliabilitySpec{});
  const Seconds mtbf = FaultModel(reliability, scenario.cluster).job_mtbf().value_or(days(1));
  const Seconds every = std::clamp(unit * std::round(mtbf / intervals_a_failure / unit), unit, hours(1));
  draft.assume("job.checkpoint.every", exact_text(every),
               "hourly, as at Meta (arXiv:2410.21680), or a tenth of the job's MTBF if that is shorter.");
}

/// All from one cloud, the one whose file system is assumed.
void assume_prices(const std::string& gpu, Draft& draft) {
  if (draft.find("assumed.storage.shared") || draft.find("assumed.storage.shared.preset"))
    draft.fill("storage.shared.prices", *draft.find("storage.shared.preset"));
  const auto listed = list_price_of(gpu);
  if (!listed) return;
  // A lead time or a term says nothing of the price.
  const bool unpriced = draft.find("prices") &&
                        (draft.find("prices.lead_time") || draft.find("prices.minimum_term")) &&
                        !draft.find("prices.gpu_hour") && !draft.find("prices.purchase");
  draft.assume(unpriced ? "prices.preset" : "prices", listed->first, listed->second);
}

Json completed(Draft draft, TrainingTask task, const std::vector<std::string>& sets,
               const TaskProgress& progress) {
  const InputFiles& files = draft.files();
  const std::string gpu = gpu_preset_of(draft.scenario());
  assume_rack(gpu, draft);
  const std::optional<ModelSpec> model = draft.model();
  if (task == TrainingTask::fine_tune) assume_fine_tuning(!is_removed("job.adapter", sets), draft);
  if (task == TrainingTask::rl || draft.find("job.rl")) assume_rl(draft);
  if (model && !model->vision && task == TrainingTask::pre_train && !draft.find("job.generation"))
    assume_work(*model, draft);
  choose_layout(draft, task, progress);

  const Scenario bare = parsed(without_storage(draft), files);
  assume_storage(bare, sets, draft);
  if (!is_removed("reliability", sets)) assume_failures(bare.cluster, draft);
  if (!is_removed("prices", sets)) assume_prices(gpu, draft);
  if (!is_removed("operations", sets))
    draft.assume(draft.find("operations") ? "operations.preset" : "operations", "typical",
                 "a typical team's crashes, rollbacks, evaluation and planned stops.");
  draft.merge({{"version", 1}, {"name", usual_title(draft.scenario(), bare.cluster.gpus())}});
  assume_interval(parsed(draft.scenario(), files), draft);
  return draft.scenario();
}

/// The racks cost the same however many trays train, so the best is the one that gets most done, failures
/// included. Where none works, the full rack says why.
Json on_best_rack_domain(const Draft& draft, TrainingTask task, const std::vector<std::string>& sets,
                         const TaskProgress& progress) {
  const ClusterSpec racks = parsed({{"cluster", draft.scenario().at("cluster")}}, draft.files()).cluster;
  Json best;
  double best_rate = 0;
  for (const int domain : usual_rack_domains(racks.node)) {
    Draft trial = draft;
    trial.assume(
        "cluster.nvlink.domain", domain,
        fmt::format("{} of each rack's {} GPUs train and the rest are spares, which gave the highest "
                    "throughput with failures counted.",
                    domain, *racks.node.gpu.rack_gpus));
    try {
      Json written = completed(trial, task, sets, progress);
      const Scenario scenario = parsed(written, draft.files());
      const Result result = simulate(scenario);
      const double rate =
          result.run.steps * scenario.job->samples_per_step() / result.forecast.simulated_mean.si;
      if (rate <= best_rate) continue;
      best = std::move(written);
      best_rate = rate;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): what was given suits another count.
    } catch (const Infeasible&) {  // NOLINT(bugprone-empty-catch)
    }
  }
  return best.is_null() ? completed(draft, task, sets, progress) : best;
}

}  // namespace

std::string starting_scenario(const std::vector<std::string>& sets, std::optional<int> gpus,
                              const std::string& schema, const InputFiles& files) {
  return starting_scenario(TrainingTask::pre_train, sets, gpus, schema, files);
}

std::string starting_scenario(TrainingTask task, const std::vector<std::string>& sets,
                              std::optional<int> gpus, const std::string& schema, const InputFiles& files,
                              const TaskProgress& progress) {
  Draft draft = pinned_draft(sets, files);
  require_essentials(gpus.has_value(), draft);
  if (gpus) spread_over_nodes(*gpus, draft);
  const bool racks = draft.find("cluster.racks") != nullptr;
  Json scenario = racks && !draft.find("cluster.nvlink.domain")
                      ? on_best_rack_domain(draft, task, sets, progress)
                      : completed(draft, task, sets, progress);
  if (!schema.empty()) scenario["$schema"] = schema;
  return compact_text(in_declared_order(scenario));
}

}  // namespace clustersim
