#include "sim/cli/job_flags.hpp"

#include <array>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "sim/import/usual_parts.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/document.hpp"
#include "sim/scenario/load.hpp"
#include "sim/scenario/text/text_file.hpp"
#include "sim/scenario/text/text_scan.hpp"
#include "sim/study/init/starting_scenario.hpp"

namespace clustersim {
namespace {

std::string whole_count(const std::string& text) {
  // Nobody means 8,000 by a sequence or a cluster of "8k", and some do not mean 8,192.
  if (text.ends_with('k') || text.ends_with('K'))
    throw BadValue(fmt::format(R"("{:.80}" may count by 1,000 or 1,024; write it out)", text));
  const double count =
      grouped_number(text, '.').value_or(0) > 0 ? *grouped_number(text, '.') : parse_count(text);
  if (count < 1 || count > 2e9 || count != std::floor(count)) {
    throw BadValue(fmt::format(R"(got "{:.80}", expected a whole number from 1 to two billion)", text));
  }
  return fmt::to_string(count);
}

std::string model_value(const std::string& text) {
  std::error_code ignored;
  if (text.ends_with(".json") ||
      std::filesystem::is_regular_file(std::filesystem::path(text) / "config.json", ignored)) {
    return Json{{"huggingface", as_utf8(text)}}.dump();
  }
  return preset_name("model", text.substr(text.rfind('/') + 1));  // As in meta-llama/Llama-3.1-70B.
}

std::string token_count(const std::string& text) {
  if (parse_count(text) < 1) throw BadValue(fmt::format(R"(got "{:.80}", expected at least 1)", text));
  return text;
}

std::string dollars(const std::string& text) {
  const auto price = plain_number(text.starts_with('$') ? text.substr(1) : text);
  if (!(price >= 0))
    throw BadValue(fmt::format(R"(got "{:.80}", expected a number of dollars, like 2.5)", text));
  return fmt::to_string(*price);
}

struct JobFlag {
  const char* name;
  const char* value_name;
  const char* help;
  const char* path;
  std::string (*value)(const std::string&);
};

constexpr auto all_flags = std::to_array<JobFlag>({
    {"--model", "NAME", "A preset, or a Hugging Face config.json", "job.model", model_value},
    {"--gpu", "NAME", "A preset, in its reference server", "cluster.node.gpu",
     [](const std::string& text) { return preset_name("gpu", text); }},
    {"--gpus", "N", "GPUs that train", nullptr, whole_count},
    {"--nodes", "N", "In place of --gpus", "cluster.nodes", whole_count},
    {"--tokens", "COUNT", "To train on, such as 2T", "job.target.tokens", token_count},
    {"--sequence-length", "N", "Tokens a sample", "job.sequence_length", whole_count},
    {"--batch", "N", "Samples a step", "job.global_batch", whole_count},
    {"--precision", "NAME", "bf16, fp16 or fp8", "job.precision",
     [](const std::string& text) { return std::string(name_of(Codec<Precision>::read(text, {}))); }},
    {"--gpu-hour", "DOLLARS", "The price of one GPU for an hour", "prices.gpu_hour", dollars},
});

/// What must follow when flags change a file's job or cluster: the nodes, so that another GPU keeps the
/// count, and the title and the price, if `init` made them up.
std::vector<std::string> consequences(const Json& written, const Arguments& arguments,
                                      const std::vector<std::string>& sets) {
  Draft before = pinned_draft({});
  before.merge(written);
  Draft after = pinned_draft(sets);
  after.merge(written);
  std::optional<double> gpus = gpus_flag(arguments);
  const bool keeps_count = arguments.flag("--gpu") && !after.pinned_nodes() &&
                           !after.is_pinned("cluster.node.gpus") && before.gpus() && after.gpus_per_node();
  if (!gpus && keeps_count && std::fmod(*before.gpus(), *after.gpus_per_node()) == 0) gpus = before.gpus();
  std::vector<std::string> more;
  if (gpus) {
    spread_over_nodes(*gpus, after);
    for (const char* field : {"cluster.nodes", "cluster.node.gpus"}) {
      if (const auto count = after.number(field)) more.push_back(fmt::format("{}={}", field, *count));
    }
  }
  const Json changed = after.scenario();
  if (before.gpus() && after.gpus() && changed.value("name", Json()) == usual_title(written, *before.gpus()))
    more.push_back("name=" + usual_title(changed, *after.gpus()));
  const std::string gpu = gpu_preset_of(changed);
  if (arguments.flag("--gpu") && gpu != gpu_preset_of(written) && find_path(changed, "assumed.prices") &&
      !after.is_pinned("prices")) {
    const auto listed = list_price_of(gpu);
    more.push_back("prices=" + (listed ? listed->first : "null"));
    if (listed) more.push_back("assumed.prices=" + listed->second);
  }
  return more;
}

}  // namespace

std::vector<Flag> job_flags() {
  std::vector<Flag> flags;
  flags.reserve(all_flags.size());
  for (const JobFlag& flag : all_flags) flags.push_back({flag.name, flag.value_name, flag.help});
  return flags;
}

std::vector<std::string> job_sets(const Arguments& arguments) {
  std::vector<std::string> sets;
  Problems problems;
  for (const JobFlag& flag : all_flags) {
    const auto given = arguments.flag(flag.name);
    try {
      const std::string value = given ? flag.value(*given) : "";
      if (given && flag.path) sets.push_back(fmt::format("{}={}", flag.path, value));
    } catch (const BadValue& error) {
      problems.push_back({flag.name, error.what()});
    }
  }
  if (!problems.empty()) throw InputError(std::move(problems));
  sets.insert(sets.end(), arguments.sets.begin(), arguments.sets.end());
  return sets;
}

std::optional<int> gpus_flag(const Arguments& arguments) {
  const auto given = arguments.flag("--gpus");
  try {
    return given ? std::optional(static_cast<int>(*plain_number(whole_count(*given)))) : std::nullopt;
  } catch (const BadValue& error) {
    throw InputError("--gpus", error.what());
  }
}

Scenario scenario_or_flags(const Arguments& arguments) {
  std::vector<std::string> sets = job_sets(arguments);
  const std::optional<int> gpus = gpus_flag(arguments);
  if (arguments.operands.empty()) {
    if (sets.empty() && !gpus)
      throw InputError("SCENARIO",
                       "is missing; give a file, or flags such as --model llama3-8b --gpu h100 --gpus 64");
    return parse_scenario(starting_scenario(sets, gpus), {}, "the command line");
  }
  const std::string& path = arguments.operands.front();
  const std::string text = read_text_file(path);
  if (gpus || sets.size() > arguments.sets.size()) {
    const std::vector<std::string> more = consequences(Document(text, path, {}).merged(), arguments, sets);
    sets.insert(sets.end(), more.begin(), more.end());
  }
  return parse_scenario(text, sets, path);
}

}  // namespace clustersim
