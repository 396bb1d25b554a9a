#include <cmath>
#include <sstream>
#include <utility>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/api/job_flags.hpp"
#include "sim/report/result_parts.hpp"
#include "sim/report/result_report.hpp"
#include "sim/scenario/document.hpp"
#include "sim/simulation/step_library.hpp"

namespace clustersim::api {
namespace {

ScenarioSource source_of(const ScenarioRequest& request, const Context& context) {
  return ScenarioSource::read(request.path, request.sets, context.files);
}

/// Reads a study's scenarios, and notes its command and its files for the report.
class StudyInputs {
 public:
  StudyInputs(const char* command, const std::vector<std::string>& paths, const Sets& sets,
              const Context& context)
      : files_(context.files.with_log()), words_{command} {
    for (const std::string& path : paths) {
      sources_.push_back(ScenarioSource::read(path, sets, files_));
      words_.push_back(path != "-" && path.starts_with('-') ? "./" + path : path);
    }
    flag("--set", sets);
  }
  StudyInputs(const char* command, const ScenarioRequest& request, const Context& context)
      : StudyInputs(command, {request.path}, request.sets, context) {}

  void flag(const char* name) { words_.emplace_back(name); }
  void flag(const char* name, const Text& value) {
    if (value) append(words_, {name, *value});
  }
  void flag(const char* name, const std::vector<std::string>& values) {
    for (const std::string& value : values) append(words_, {name, value});
  }

  [[nodiscard]] const std::vector<ScenarioSource>& sources() const { return sources_; }
  [[nodiscard]] const ScenarioSource& source() const { return sources_.front(); }

  template <class Study>
  [[nodiscard]] Study noted_in(Study study) const {
    study.invocation = {words_, files_.logged()};
    return study;
  }

 private:
  InputFiles files_;
  std::vector<std::string> words_;
  std::vector<ScenarioSource> sources_;
};

StudyRunner runner_of(const Context& context) {
  StudyRunner runner{context.options, result_json, context.run_tasks, context.progress};
  runner.options.step_library = std::make_shared<StepLibrary>();
  return runner;
}

/// A flag's value, read as a scenario's field of that type is.
template <class T>
T flag_value(const char* name, const std::string& text) {
  return read_value(name, [&] { return Codec<T>::read(text, {.positive = true}); });
}

double tolerance_of(const std::string& text) {
  try {
    const double share = Bound{text}.in_base_units("");
    if (share >= 0 && share < 1) return share;
  } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): the message below suits it better.
  }
  throw InputError("--tolerance", R"(got "{}", expected a fraction under 1, like 0.02, or 2%)", text);
}

std::vector<Bytes> sizes_of(const Text& list) {
  std::vector<Bytes> sizes;
  for (int power = 10; !list && power <= 34; power += 2) sizes.push_back({std::ldexp(1, power)});
  std::istringstream items(list ? *list + ',' : "");
  for (std::string item; std::getline(items, item, ',');) {
    const auto size = parse<Bytes>(item);
    if (!(size.si >= 0 && size.si <= 1e15))
      throw BadValue(R"(got "{}", expected a size from 0 B to 1 PB)", item);
    sizes.push_back({std::ceil(size.si)});
  }
  return sizes;
}

PointDetail detail_for(const Text& format) {
  if (!format) return PointDetail::scenario;
  if (format == "json") return PointDetail::result;
  return format == "html" ? PointDetail::notes : PointDetail::figures;
}

/// Passes on a change of a thousandth or more, since a run may report millions of times.
auto thinned(const TaskProgress& progress) {
  return [&progress, last = -1.0](const char* things, double done, double all) mutable {
    const double thousandths = std::floor(1000 * done / all);
    if (std::exchange(last, thousandths) != thousandths)
      progress(things, static_cast<std::size_t>(done), static_cast<std::size_t>(std::ceil(all)));
  };
}

}  // namespace

Run run(const RunRequest& request, const Context& context) {
  if (request.scope && request.scope != "step" && request.scope != "run")
    throw InputError("--scope", R"(got "{}", expected step or run)", *request.scope);
  Run run{.scenario = scenario_of(request.path, request.job, context), .scope = request.scope};
  const Scenario& scenario = run.scenario;
  if (request.needs_jobs && !scenario.shared.any())
    throw InputError("--format", "csv lists the jobs of a shared cluster; for one job, use json");
  if (request.scope == "step" && !(scenario.job && !scenario.job->model.emulated()))
    throw InputError("--scope", "only a single job with a transformer has a step to trace; use --scope run");
  const StudyRunner runner = runner_of(context);
  Options options = context.run_tasks ? runner.with_replicas_as_tasks(scenario) : context.options;
  if (context.progress && options.replicas == 1) options.run_progress = thinned(context.progress);
  if (context.progress && options.replicas > 1) {
    options.progress = [&](int done, int all) { context.progress("replicas", done, all); };
    options.progress(0, options.replicas);
  }
  run.result = simulate(scenario, options, request.record ? &run.recording : nullptr);
  warn_of_rival_causes(scenario, run.result);
  warn_of_breaches(scenario, run.result, result_json);
  return run;
}

Comparison compare(const CompareRequest& request, const Context& context) {
  if (request.paths.size() < 2) throw InputError("SCENARIO", "give two or more to compare");
  StudyInputs inputs("compare", request.paths, request.sets, context);
  inputs.flag("--by", request.by);
  return inputs.noted_in(compare(inputs.sources(), request.by, runner_of(context)));
}

Sweep sweep(const SweepRequest& request, const Context& context) {
  if (request.vary.empty()) throw InputError("--vary", "is missing; give PATH=V1,V2");
  constexpr std::size_t most_steps_shared = 1000;
  const SweepPlan plan{parse_axes(request.vary), request.by, detail_for(request.format)};
  StudyRunner runner = runner_of(context);
  runner.options.step_library = std::make_shared<StepLibrary>(most_steps_shared);
  runner.storage_json = [](const Scenario& scenario) {
    return storage_load_json(run_storage_load(scenario));
  };
  StudyInputs inputs("sweep", request.scenario, context);
  inputs.flag("--vary", request.vary);
  inputs.flag("--by", request.by);
  return inputs.noted_in(sweep(inputs.source(), plan, runner));
}

Check check(const CheckRequest& request, const Context& context) {
  if (request.paths.empty()) throw InputError("SCENARIO", "is missing; give one or more to check");
  CheckPlan plan{request.paths, request.sets, request.update, {}, context.files};
  if (request.tolerance) plan.tolerance = tolerance_of(*request.tolerance);
  if (!request.baseline && (plan.update || plan.tolerance))
    throw InputError("", "--update and --tolerance need --baseline FILE");
  Check result;
  try {
    std::optional<Baseline> baseline;
    if (request.baseline) baseline.emplace(*request.baseline, context.files);
    result.report = check(plan, baseline ? &*baseline : nullptr, runner_of(context));
    if (result.report.stored > 0) result.new_baseline = baseline->text();
  } catch (const InputError& error) {
    const Trial unread{.trouble = Trouble::bad_input};
    result = {{{{"baseline", request.baseline.value_or(""), unread, CheckStatus::bad_input, error.what()}},
               CheckStatus::bad_input}};
  }
  if (result.report.status != CheckStatus::bad_input) return result;
  for (const std::string& path : request.paths) add_named_inputs(path, request.sets, context.files);
  return result;
}

Audit audit(const ScenarioRequest& request, const Context& context) {
  const StudyInputs inputs("audit", request, context);
  return inputs.noted_in(audit(inputs.source(), runner_of(context)));
}

Advice advise(const ScenarioRequest& request, const Context& context) {
  const StudyInputs inputs("advise", request, context);
  return inputs.noted_in(advise(inputs.source(), runner_of(context)));
}

Optimum optimize(const OptimizeRequest& request, const Context& context) {
  OptimizePlan plan{.choices = {parse_axes(request.vary)},
                    .space = {.megatron_only = request.megatron, .tunes = true}};
  if (request.deadline) plan.deadline = flag_value<Seconds>("--deadline", *request.deadline);
  if (const Text& text = request.budget)
    plan.budget = Dollars{flag_value<Count>("--budget", text->substr(text->starts_with('$') ? 1 : 0)).value};
  std::istringstream kept(request.keep.value_or(""));
  for (std::string field; std::getline(kept, field, ',');)
    plan.space.kept.insert(flag_value<LayoutField>("--keep", field));
  // What the user varies, the search must not.
  for (const Axis& axis : plan.choices.axes) {
    for (const LayoutField field : each<LayoutField>()) {
      if (std::ranges::count(paths_of(field), axis.path) > 0) plan.space.kept.insert(field);
    }
  }
  if (request.effort) plan.effort.most_simulations = whole_number("--effort", *request.effort, 10'000'000);
  StudyInputs inputs("optimize", request.scenario, context);
  inputs.flag("--vary", request.vary);
  inputs.flag("--deadline", request.deadline);
  inputs.flag("--budget", request.budget);
  inputs.flag("--keep", request.keep);
  inputs.flag("--effort", request.effort);
  if (request.megatron) inputs.flag("--megatron");
  return inputs.noted_in(optimize(inputs.source(), plan, runner_of(context)));
}

CollectiveStudy collective(const CollectiveRequest& request, const Context& context) {
  constexpr auto names = names_of(CollectiveOp{});
  const auto in_nccl_tests = std::span(names).first(static_cast<std::size_t>(CollectiveOp::send));
  const auto op =
      read_value("--op", [&] { return codec::choice(request.op.value_or("all_reduce"), in_nccl_tests); });
  const std::vector<Bytes> sizes = read_value("--bytes", [&] { return sizes_of(request.bytes); });
  // A job that no longer fits the cluster is beside the point.
  const Scenario scenario = source_of(request.scenario, context).scenario({"job=null", "expect=null"});
  const int all = scenario.cluster.gpus();
  if (request.algorithm == "") throw InputError("--algorithm", "is empty; give one, such as ring or tree");
  return study_collective(scenario, static_cast<CollectiveOp>(op),
                          request.gpus ? whole_number("--gpus", *request.gpus, all) : all, sizes,
                          context.options.seed, request.algorithm.value_or(""));
}

StorageLoadResult storage(const ScenarioRequest& request, const Context& context) {
  return run_storage_load(resolve(request, context));
}

Scenario resolve(const ScenarioRequest& request, const Context& context) {
  return source_of(request, context).scenario();
}

}  // namespace clustersim::api
