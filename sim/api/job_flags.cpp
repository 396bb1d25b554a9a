#include "sim/api/job_flags.hpp"

#include <array>
#include <cmath>

#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/fields/fields.hpp"
#include "models/units/lists.hpp"
#include "sim/import/usual_parts.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/study/init/tasks.hpp"

namespace clustersim::api {
namespace {

std::string whole_count(const std::string& text) {
  // Nobody means 8,000 by a sequence or a cluster of "8k", and some do not mean 8,192.
  if (text.ends_with('k') || text.ends_with('K'))
    throw BadValue(R"("{:.80}" could mean multiples of 1,000 or of 1,024; write the number in full)", text);
  const double count =
      grouped_number(text, '.').value_or(0) > 0 ? *grouped_number(text, '.') : parse_count(text);
  if (count < 1 || count > 2e9 || count != std::floor(count)) {
    throw BadValue(R"(got "{:.80}", expected a whole number from 1 to two billion)", text);
  }
  return fmt::to_string(count);
}

std::string model_value(const std::string& text, const InputFiles& files) {
  if (text.ends_with(".json") || model_config_path(text, files) != text) {
    return Json{{"huggingface", as_utf8(text)}}.dump();
  }
  return preset_name("model", text);
}

std::string token_count(const std::string& text) {
  if (parse_count(text) < 1) throw BadValue(R"(got "{:.80}", expected at least 1)", text);
  return text;
}

std::string dollars(const std::string& text) {
  const auto price = plain_number(text.starts_with('$') ? text.substr(1) : text);
  if (!(price >= 0)) throw BadValue(R"(got "{:.80}", expected a number of dollars, like 2.5)", text);
  return fmt::to_string(*price);
}

/// A file's fields are written out, so that a scenario that `init` makes of them stands alone.
std::string gpu_value(const std::string& text, const InputFiles& files) {
  if (!text.ends_with(".json")) return preset_name("gpu", text);
  Json gpu = parse_json(files.read(text), shown_path(text));
  if (gpu.contains("gpu")) gpu = Json(gpu["gpu"]);
  GpuSpec spec;
  Problems problems;
  read_spec(gpu, *slot_of(spec), "", problems, files);
  for (Problem& problem : problems) problem.file = shown_path(text);
  if (!problems.empty()) throw InputError(std::move(problems));
  return dumped(gpu);
}

template <typename Choice>
std::string choice_value(const std::string& text) {
  return std::string(name_of(Codec<Choice>::read(text, {})));
}

template <auto Read>
std::string alone(const std::string& text, const InputFiles& /*files*/) {
  return Read(text);
}

constexpr auto all_flags = std::to_array<JobFlag>({
    {"--model", "NAME", "A model preset, or a Hugging Face config.json", &JobFlags::model, "job.model",
     model_value},
    {"--gpu", "NAME", "A GPU preset, which brings its reference server, or a .json file of a GPU's fields",
     &JobFlags::gpu, "cluster.node.gpu", gpu_value},
    {"--gpus", "N", "Number of training GPUs", &JobFlags::gpus, nullptr, alone<whole_count>},
    {"--nodes", "N", "Number of training nodes, in place of --gpus", &JobFlags::nodes, "cluster.nodes",
     alone<whole_count>},
    {"--racks", "N", "Number of whole NVLink racks, in place of --gpus; trays that do not train are spares",
     &JobFlags::racks, "cluster.racks", alone<whole_count>},
    {"--tokens", "COUNT", "Tokens to train on, such as 2T", &JobFlags::tokens, "job.target.tokens",
     alone<token_count>},
    {"--sequence-length", "N", "Tokens per sample", &JobFlags::sequence_length, "job.sequence_length",
     alone<whole_count>},
    {"--batch", "N", "Global batch size, in samples", &JobFlags::batch, "job.global_batch",
     alone<whole_count>},
    {"--precision", "NAME", "A number format, such as bf16 or fp8", &JobFlags::precision, "job.precision",
     alone<choice_value<Precision>>},
    {"--gpu-hour", "DOLLARS", "Dollars per GPU-hour", &JobFlags::gpu_hour, "prices.gpu_hour", alone<dollars>},
    {"--task", "NAME", "The kind of job, when there is no file: pre-train (the default), fine-tune or rl",
     &JobFlags::task, nullptr, alone<choice_value<TrainingTask>>},
});

/// What must follow when flags change a file's job or cluster: the nodes, so that another GPU keeps the
/// count, and the title and the price, if `init` made them up.
std::vector<std::string> consequences(const Json& written, const JobFlags& job, const Sets& sets,
                                      const InputFiles& files) {
  Draft before = pinned_draft({}, files);
  before.merge(written);
  Draft after = pinned_draft(sets, files);
  after.merge(written);
  std::optional<double> gpus = gpus_of(job);
  const bool keeps_count = job.gpu && !after.pinned_nodes() && !after.is_pinned("cluster.node.gpus") &&
                           before.gpus() && after.gpus_per_node();
  if (!gpus && keeps_count && std::fmod(*before.gpus(), *after.gpus_per_node()) == 0) gpus = before.gpus();
  std::vector<std::string> more;
  if (job.racks) {
    const double spares = before.number("cluster.spares").value_or(0);
    if (spares > 0 && !before.find("cluster.racks") && !after.is_pinned("cluster.spares")) {
      more.emplace_back("cluster.spares=null");
      add_text(more,
               R"(assumed={{"cluster.spares": "none, since --racks buys whole racks; the file had {}."}})",
               spares);
    }
  } else if (gpus && !after.find("cluster.racks")) {
    spread_over_nodes(*gpus, after);
    for (const char* field : {"cluster.nodes", "cluster.node.gpus"}) {
      if (const auto count = after.number(field)) add_text(more, "{}={}", field, *count);
    }
  }
  if ((job.gpus || job.nodes) && after.find("cluster.racks"))
    throw InputError(job.gpus ? "--gpus" : "--nodes", "the scenario counts whole racks; use --racks");
  const Json changed = after.scenario();
  if (before.gpus() && after.gpus() && changed.value("name", Json()) == usual_title(written, *before.gpus()))
    more.push_back("name=" + usual_title(changed, *after.gpus()));
  const std::string gpu = gpu_preset_of(changed);
  if (job.gpu && gpu != gpu_preset_of(written) && find_path(changed, "assumed.prices") &&
      !after.is_pinned("prices")) {
    const auto listed = list_price_of(gpu);
    more.push_back("prices=" + (listed ? listed->first : "null"));
    if (listed) more.push_back("assumed.prices=" + listed->second);
  }
  return more;
}

Sets sets_over_file(const std::string& text, const std::string& path, const JobFlags& job,
                    const InputFiles& files) {
  Sets sets = sets_of(job, files);
  if (job.gpus || sets.size() > job.sets.size())
    append(sets, consequences(Document(text, path, {}, files).merged(), job, sets, files));
  return sets;
}

}  // namespace

std::span<const JobFlag> job_flags() { return all_flags; }

Sets sets_of(const JobFlags& job, const InputFiles& files) {
  Sets sets;
  ProblemCollector problems;
  for (const JobFlag& flag : all_flags) {
    const auto read = [&] {
      const std::string value = flag.value(*(job.*flag.member), files);
      // An object would be merged over the GPU that a file has.
      if (flag.member == &JobFlags::gpu && value.starts_with('{')) add_text(sets, "{}=null", flag.path);
      if (flag.path) add_text(sets, "{}={}", flag.path, value);
    };
    if (job.*flag.member) problems.attempt(read, {flag.name});
  }
  problems.refuse_if_any();
  if (job.racks && (job.gpus || job.nodes))
    throw InputError("--racks",
                     "replaces --gpus and --nodes; give only one of them, and --set cluster.nvlink.domain "
                     "for the training GPUs per rack");
  append(sets, job.sets);
  return sets;
}

std::optional<int> gpus_of(const JobFlags& job) {
  return job.gpus ? std::optional(static_cast<int>(*plain_number(whole_count(*job.gpus)))) : std::nullopt;
}

Scenario scenario_of(const Text& path, const JobFlags& job, const Context& context) {
  const InputFiles& files = context.files;
  const Sets sets = sets_of(job, files);
  if (!path && sets.empty() && !job.gpus)
    throw InputError("SCENARIO",
                     "is missing; give a file, or flags such as --model llama3-8b --gpu h100 --gpus 64");
  if (!path) return parse_scenario(init(job, "", context), {}, "the command line", files);
  refuse_task(job);
  const std::string text = files.read(*path);
  return parse_scenario(text, sets_over_file(text, *path, job, files), *path, files);
}

std::string merged_scenario(const std::string& path, const JobFlags& job, const InputFiles& files) {
  refuse_task(job);
  const std::string text = files.read(path);
  const Document document(text, path, sets_over_file(text, path, job, files), files);
  return compact_text(in_declared_order(document.merged()));
}

std::string init(const JobFlags& job, const std::string& schema, const Context& context) {
  const Sets sets = sets_of(job, context.files);
  return starting_scenario(Codec<TrainingTask>::read(job.task.value_or("pre-train"), {}), sets, gpus_of(job),
                           schema, context.files, context.progress);
}

void refuse_task(const JobFlags& job) {
  if (job.task) throw InputError("--task", "applies only to a new scenario, not to a file; leave it out");
}

int whole_number(const std::string& flag, const std::string& text, int most) {
  const int number = number_in<int>(text).value_or(0);
  if (number >= 1 && number <= most) return number;
  throw InputError(flag, R"(got "{}", expected a whole number from 1 to {})", text, most);
}

}  // namespace clustersim::api
