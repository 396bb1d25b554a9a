#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/metrics/recording.hpp"
#include "sim/report/catalog_report.hpp"
#include "sim/study/advise/advise.hpp"
#include "sim/study/audit/audit.hpp"
#include "sim/study/benchmark/storage_load.hpp"
#include "sim/study/calibrate/calibrate.hpp"
#include "sim/study/check/check.hpp"
#include "sim/study/compare/compare.hpp"
#include "sim/study/diagnose/shortfall.hpp"
#include "sim/study/optimize/optimize.hpp"

namespace clustersim::api {

// Each command, as a function from a request to a typed result. A request holds what the flags of the same
// names hold, as text where they take a unit. Each throws InputError, and Infeasible where the design cannot
// work.

using Text = std::optional<std::string>;

/// Where a command finds its files, and how it works.
struct Context {
  InputFiles files;
  Options options;
  /// Does a study's tasks, and `run`'s replicas, in place of this machine's threads.
  TaskRunner run_tasks;
  TaskProgress progress;
  /// Told what was assumed of the inputs, ahead of long work.
  std::function<void(const std::string&)> note;
};

/// A scenario file, or "-" for stdin, and each PATH=VALUE over it.
struct ScenarioRequest {
  std::string path;
  Sets sets;
};

/// The few values that stand for a scenario in `init` and `run`, and complete one in `import`.
struct JobFlags {
  Text model, gpu, gpus, nodes, tokens, sequence_length, batch, precision, gpu_hour;
  Sets sets;
  Text task;  // For what `init` writes.
  Text racks;
};

struct RunRequest {
  Text path;  // Without one, what `init` would write is run.
  JobFlags job;
  bool record = false;      // What happened when, which HTML and traces show.
  bool needs_jobs = false;  // Refuses, before the work, a scenario with no list of jobs.
  Text scope;
};
struct Run {
  Scenario scenario;
  Result result;
  Recording recording;
  Text scope;
};
Run run(const RunRequest& request, const Context& context = {});
/// Simulates it again, for the recording that its request did not ask for.
Run with_recording(Run run, const Options& options);

struct CompareRequest {
  std::vector<std::string> paths;
  Sets sets;
  Text by;
};
Comparison compare(const CompareRequest& request, const Context& context = {});

struct SweepRequest {
  ScenarioRequest scenario;
  std::vector<std::string> vary;
  Text by;
  Text format;  // If it will be rendered only in this one, its points hold no more than that shows.
};
Sweep sweep(const SweepRequest& request, const Context& context = {});

struct CheckRequest {
  std::vector<std::string> paths;
  Sets sets;
  Text baseline;
  bool update = false;
  Text tolerance;
};
struct Check {
  CheckReport report;  // Bad files are in here, so that CI still gets its reports.
  Text new_baseline;   // For the caller to write, after an update.
};
Check check(const CheckRequest& request, const Context& context = {});

Audit audit(const ScenarioRequest& request, const Context& context = {});
Advice advise(const ScenarioRequest& request, const Context& context = {});

struct OptimizeRequest {
  ScenarioRequest scenario;
  std::vector<std::string> vary;
  Text deadline, budget, keep, effort;
  bool megatron = false;
};
Optimum optimize(const OptimizeRequest& request, const Context& context = {});

struct CollectiveRequest {
  ScenarioRequest scenario;
  Text op, bytes, gpus, algorithm;
};
CollectiveStudy collective(const CollectiveRequest& request, const Context& context = {});

StorageLoadResult storage(const ScenarioRequest& request, const Context& context = {});
Scenario resolve(const ScenarioRequest& request, const Context& context = {});

/// A scenario as JSON, whose `$schema` is `schema` unless that is empty.
std::string init(const JobFlags& job, const std::string& schema = "", const Context& context = {});

struct ImportRequest {
  std::vector<std::string> paths;
  JobFlags job;
  std::vector<std::string> env;
  Text op;
};
struct Import {
  Imported imported;
  std::optional<Shortfalls> measured;  // Where the files hold measurements.
};
Import import_files(const ImportRequest& request, const Context& context = {});

struct CalibrateRequest {
  std::vector<std::string> paths;
  Text scenario;
  Sets sets;
  bool from_priors = false;
  Sets target;  // Over the scenario, for the job that each rival cause is carried over to.
};
CalibrationStudy calibrate(const CalibrateRequest& request, const Context& context = {});

struct DiagnoseRequest {
  ScenarioRequest scenario;
  std::vector<std::string> paths;
  Sets target;
};
Diagnosis diagnose(const DiagnoseRequest& request, const Context& context = {});

/// `first` is a family or a preset, and `second` a preset of that family.
inline CatalogChoice catalog(const std::string& first = "", const std::string& second = "") {
  return choose_presets(first, second);
}

/// The fields under a path, or all of them.
struct Schema {
  std::string path;
};

enum class ExitCode { fine = 0, failed = 1, bad_input = 2, infeasible = 3, our_fault = 70 };

struct Style {
  std::string format = "text";  // As for --format. One that a command lacks is refused.
  Terminal terminal;
  Options options;  // Those of the simulation, which HTML says how to repeat.
};

/// A result as the command gives it.
struct Output {
  std::string text;
  ExitCode exit_code = ExitCode::fine;
  std::string message;  // For stderr.
};
Output render(const Run& run, const Style& style);
/// Of a recorded run, as "trace", "events.csv", "events.jsonl", "series.csv" or "series.jsonl".
Output render_recording(const Run& run, const Style& style);
Output render(const Comparison& comparison, const Style& style);
Output render(const Sweep& sweep, const Style& style);
Output render(const Check& check, const Style& style);
Output render(const Audit& audit, const Style& style);
Output render(const Advice& advice, const Style& style);
Output render(const Optimum& optimum, const Style& style);
Output render(const CollectiveStudy& study, const Style& style);
Output render(const StorageLoadResult& result, const Style& style);
Output render(const Scenario& scenario, const Style& style);
Output render(const Import& import, const Style& style);
Output render(const CalibrationStudy& study, const Style& style);
Output render(const Diagnosis& diagnosis, const Style& style);
Output render(const CatalogChoice& choice, const Style& style);
Output render(const Schema& schema, const Style& style);

}  // namespace clustersim::api
