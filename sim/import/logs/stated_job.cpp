#include <algorithm>
#include <array>

#include "models/units/lists.hpp"
#include "models/units/readable.hpp"
#include "sim/import/logs/training_log.hpp"
#include "sim/import/trainers/trainers.hpp"
#include "sim/import/usual_parts.hpp"
#include "sim/scenario/catalog.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

using Labels = std::pair<const char*, const char*>;

constexpr auto megatron_arguments = std::to_array<Labels>({
    {"world_size", "gpus"},
    {"seq_length", "job.sequence_length"},
    {"micro_batch_size", "job.micro_batch"},
    {"tensor_model_parallel_size", "job.parallelism.tensor"},
    {"pipeline_model_parallel_size", "job.parallelism.pipeline"},
    {"context_parallel_size", "job.parallelism.context"},
    {"num_layers", "job.model.layers"},
    {"hidden_size", "job.model.hidden"},
});
constexpr auto mesh_dimensions = std::to_array<Labels>({{"tp", "job.parallelism.tensor"},
                                                        {"pp", "job.parallelism.pipeline"},
                                                        {"cp", "job.parallelism.context"},
                                                        {"ep", "job.parallelism.expert"}});

/// Of a line of Megatron's table of arguments, like `seq_length ........ 4096`.
std::optional<double> argument_in(std::string_view line, std::string_view name) {
  if (!trimmed(line).starts_with(name)) return std::nullopt;
  const std::vector<std::string_view> words = words_of(line, " \t.");
  return words.size() == 2 && words.front() == name ? plain_number(words.back()) : std::nullopt;
}

/// From `['dp_shard', 'tp'], [4, 2]` or `dp_shard=4, tp=2`.
std::map<std::string_view, double> degrees_in(std::string_view mesh) {
  std::vector<std::string_view> names;
  std::vector<double> sizes;
  for (const std::string_view word : words_of(mesh, " ,[]'=:")) {
    if (const auto size = plain_number(word)) {
      sizes.push_back(*size);
    } else if (word != "parallelism") {
      names.push_back(word);
    }
  }
  std::map<std::string_view, double> degrees;
  for (std::size_t at = 0; names.size() == sizes.size() && at < names.size(); ++at)
    degrees[names[at]] = sizes[at];
  return degrees;
}

class JobStatements {
 public:
  explicit JobStatements(Draft& draft) : draft_(draft) {}

  void read(std::string_view whole) {
    const auto signs = {"....",     "Trainer is initialized", "Building ",
                        "Applied ", "Compiling each",         "Float8 "};
    if (std::ranges::none_of(signs, [&](const char* sign) { return whole.find(sign) != whole.npos; })) return;
    const std::string line = log_message(whole);
    const auto says = [&](std::string_view part) { return line.find(part) != line.npos; };
    for (const auto& [name, path] : megatron_arguments) count(path, argument_in(line, name));
    if (says("Trainer is initialized")) read_batch(line);
    if (says("device mesh with")) read_mesh(std::string_view(line).substr(line.find("mesh with") + 9));
    if (says("Building ") && says(" with"))
      read_model(std::string_view(line).substr(line.find("Building ") + 9));
    if (says("Applied FSDP") || says("Applied HSDP")) draft_.fill("job.parallelism.zero", 3);
    if (says("Applied ") && (says("activation checkpointing") || says("AC")))
      draft_.fill("job.recompute", says("full") || says("Full") ? "full" : "selective");
    if (says("Float8 ") && says("training active")) draft_.fill("job.precision", "fp8");
    if (says("Compiling each"))
      draft_.imply_stack("pytorch-compile", "the log is from torchtitan, with torch.compile.");
  }

  StatedJob stated;

 private:
  void count(const char* path, std::optional<double> value) {
    if (!(value >= 1 && value < 2e9) || stated.try_emplace(path, *value).first->second == *value) return;
    draft_.warn(fmt::format("{} changes from {} to {} at a restart, and the first is used; cut the log there",
                            path, stated[path], *value));
  }

  [[nodiscard]] double degree(const char* path) const {
    return stated.contains(path) ? stated.at(path) : draft_.number(path).value_or(1);
  }

  void read_batch(std::string_view line) {
    const TitanBatch batch = titan_batch_in(line);
    count("job.sequence_length", batch.sequence);
    if (batch.global && batch.sequence) {
      draft_.note(ImportNote::Kind::read,
                  fmt::format("{} tokens per step, in sequences of {}",
                              with_commas(*batch.global * *batch.sequence), with_commas(*batch.sequence)));
    }
    if (!(batch.local > 0)) return;
    if (degree("job.parallelism.pipeline") == 1) count("job.micro_batch", batch.local);
    if (stated.contains("gpus") || !batch.global || !(batch.accumulated > 0)) return;
    const bool laid_out = draft_.find("job.parallelism.tensor") != nullptr;
    if (!laid_out && draft_.gpus()) return;
    count("gpus", *batch.global / *batch.local / *batch.accumulated * draft_.gpus_per_replica());
    if (!laid_out)
      draft_.note(ImportNote::Kind::assumed,
                  "each data-parallel rank is one GPU: the log has no device mesh");
  }

  void read_mesh(std::string_view mesh) {
    std::map<std::string_view, double> degrees = degrees_in(mesh);
    if (degrees.empty()) return;
    for (const auto& [name, path] : mesh_dimensions) {
      if (degrees.contains(name)) count(path, degrees[name]);
    }
    if (degrees.contains("dp_replicate") && degrees["dp_replicate"] > 1 && degrees.contains("dp_shard"))
      count("job.parallelism.shard_group", degrees["dp_shard"]);
    degrees.erase("ep");  // It reuses the others' GPUs.
    degrees.erase("etp");
    double gpus = 1;
    for (const auto& [name, size] : degrees) gpus *= size;
    count("gpus", gpus);
  }

  void read_model(std::string_view rest) {
    const std::string name(rest.substr(0, rest.find(" with")));
    if (!draft_.find("job.model") && !preset_at({{"model", name}}, "model", "model").empty())
      take_named_model(name, draft_);
  }

  Draft& draft_;
};

}  // namespace

TitanBatch titan_batch_in(std::string_view line) {
  const auto accumulated = figure(line, "accumulation steps");
  const auto length = figure(line, "maximum context length");
  if (!(length > 0))
    return {figure(line, "global batch size"), figure(line, "local batch size"), accumulated,
            figure(line, "sequence length")};
  const auto samples = [&](std::string_view label) {
    const auto tokens = figure(line, label);
    return tokens ? std::optional(*tokens / *length) : std::nullopt;
  };
  return {samples("tokens per DP rank,"), samples("initialized with"), accumulated, length};
}

StatedJob job_stated_in(std::string_view text, Draft& draft) {
  JobStatements statements(draft);
  for (const std::string_view line : lines_of(text, draft.file())) statements.read(line);
  const auto gpus = statements.stated.find("gpus");
  if (gpus != statements.stated.end() && !draft.gpus() && draft.gpus_per_node() && !draft.gpus_pinned)
    spread_over_nodes(gpus->second, draft);
  return std::move(statements.stated);
}

std::vector<std::string> corrections(const StatedJob& stated, Draft& draft) {
  const std::optional<ModelSpec> model = draft.model();
  std::vector<std::string> sets;
  for (const auto& [path, value] : stated) {
    const bool counts_gpus = path == "gpus";
    std::optional<double> known = counts_gpus ? draft.gpus() : draft.number(path);
    if (model && path.starts_with("job.model."))
      known = path.ends_with("layers") ? model->layers : model->hidden;
    if (known == value || !draft.find("job.model") || (counts_gpus && !known)) continue;
    const bool pinned = counts_gpus ? draft.gpus_pinned : draft.is_pinned(path);
    if (known) {
      draft.warn(fmt::format(
          "{} is {} in the log, and {} {}", path, value, *known,
          pinned ? "on the command line, which is kept" : "in the other files; the log's is used"));
    }
    if (pinned) continue;
    if (counts_gpus) {
      const double each = std::min(value, draft.gpus_per_node().value_or(1));
      sets.insert(sets.end(),
                  {fmt::format("cluster.nodes={}", value / each), fmt::format("cluster.node.gpus={}", each)});
    } else {
      add_text(sets, "{}={}", path, value);
    }
  }
  return sets;
}

}  // namespace clustersim
