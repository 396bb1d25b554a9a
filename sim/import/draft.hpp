#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "models/units/errors.hpp"
#include "models/workload/model_spec.hpp"
#include "sim/import/import.hpp"
#include "sim/scenario/text/input_files.hpp"
#include "sim/scenario/text/json_text.hpp"

namespace clustersim {

/// The scenario that the importers fill in together, and what they have to say about it. Paths are dotted.
class Draft {
 public:
  /// `pinned` is what the command line gave, which no file overrides.
  explicit Draft(Json pinned, InputFiles files = {}) : pinned_(std::move(pinned)), files_(std::move(files)) {}

  /// Begins a file: later notes name it.
  void open(std::string file) { file_ = std::move(file); }
  [[nodiscard]] const std::string& file() const { return file_; }

  /// Warns where an earlier file said otherwise.
  void set(const std::string& path, const Json& value);
  /// Only if nothing has given it.
  void fill(const std::string& path, const Json& value);
  /// The same for a guess, which the scenario then marks as assumed.
  void assume(const std::string& path, const Json& value, const std::string& why);
  /// The same for an object. Where a part of it is given, each of the other fields is a guess of its own.
  void assume_fields(const std::string& path, const Json& fields, const std::string& why);
  void mark_assumed(const std::string& path, const std::string& why);
  void merge(const Json& scenario);
  /// The preset of the software that a file is for.
  void name_stack(const std::string& preset);
  /// The same where the file only suggests it: it is assumed in the end, if nothing names another.
  void imply_stack(const std::string& preset, const std::string& why);
  void settle_stack();

  [[nodiscard]] const Json* find(const std::string& path) const;
  [[nodiscard]] std::optional<double> number(const std::string& path) const;
  [[nodiscard]] bool is_pinned(const std::string& path) const;
  [[nodiscard]] std::optional<double> pinned_nodes() const;
  /// With its preset written out, if it has all that a transformer needs.
  [[nodiscard]] std::optional<ModelSpec> model() const;
  /// Of a node, by its own field or else its preset's.
  [[nodiscard]] std::optional<double> gpus_per_node() const;
  [[nodiscard]] std::optional<double> gpus() const;
  [[nodiscard]] double gpus_per_replica() const;

  void note(ImportNote::Kind kind, std::string text, int line = 0);
  void warn(std::string text, int line = 0) { note(ImportNote::Kind::warning, std::move(text), line); }
  void skip(std::string text, int line = 0) { note(ImportNote::Kind::skipped, std::move(text), line); }
  /// Keeps a problem that reading can go on past, so that a file's problems all come at once.
  void object(std::string text, int line = 0);
  /// Throws InputError, with any kept so far.
  [[noreturn]] void refuse(std::string text, int line = 0) const;
  void refuse_if_objected() const { objections_.refuse_if_any(); }

  [[nodiscard]] Json scenario() const;
  /// Where the files that it names are found.
  [[nodiscard]] const InputFiles& files() const { return files_; }

  std::vector<ImportNote> notes;
  // What becomes a field only once the number of GPUs is known.
  std::optional<double> world;
  std::optional<double> batch_per_replica;
  std::optional<double> micro_batches;
  double sharded_copies = 1;
  bool gpus_pinned = false;
  /// What a launch script sets on a trainer's command line, for the config file that it overrides.
  std::map<std::string, std::string> overrides;
  std::map<std::string, std::string> accelerate_overrides;
  enum class Trainer { torchtitan, nemo, huggingface };
  std::optional<Trainer> launched;  // Until its config is read.
  bool takes_a_node = false;        // The trainer uses whatever GPUs it finds.
  bool launches_own_script = false;
  bool shards_within_node = false;
  bool has_deepspeed_file = false;
  bool has_accelerate_file = false;

 private:
  void set_stack_preset(const std::string& preset);

  Json pinned_;
  InputFiles files_;
  Json read_ = Json::object();
  std::string file_;
  ProblemCollector objections_;
  std::map<std::string, std::string> givers_;  // The file, by path.
  std::optional<std::pair<std::string, std::string>> implied_stack_;
};

/// "1 node", "2 micro-batches".
std::string count_of(double count, std::string_view thing);

/// The catalog's GPU that a driver or a scheduler means by a name such as "NVIDIA H100 80GB HBM3". None for
/// a name that could be several, or a variant that the catalog lacks.
std::optional<std::string> gpu_preset_for(std::string_view name);

}  // namespace clustersim
