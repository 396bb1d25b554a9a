#include <algorithm>
#include <sstream>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "sim/cli/commands.hpp"
#include "sim/cli/study_output.hpp"
#include "sim/report/study/optimize_report.hpp"

namespace clustersim {
namespace {

/// A flag's value, read as a scenario's field of that type is.
template <class T>
T read_flag(const char* name, const std::string& text) {
  try {
    return Codec<T>::read(text, {.positive = true});
  } catch (const BadValue& error) {
    throw InputError(name, error.what());
  }
}

OptimizePlan plan_of(const Arguments& arguments) {
  OptimizePlan plan{.choices = {parse_axes(arguments.lists.at("--vary"))}};
  if (const auto text = arguments.flag("--deadline")) plan.deadline = read_flag<Seconds>("--deadline", *text);
  if (const auto text = arguments.flag("--budget"))
    plan.budget = Dollars{read_flag<Count>("--budget", text->substr(text->starts_with('$') ? 1 : 0)).value};
  std::istringstream kept(arguments.flag("--keep").value_or(""));
  for (std::string field; std::getline(kept, field, ',');)
    plan.space.kept.insert(read_flag<LayoutField>("--keep", field));
  plan.space.megatron_only = arguments.flag("--megatron").has_value();
  // What the user varies, the search must not.
  for (const Axis& axis : plan.choices.axes) {
    const auto names = names_of(LayoutField{});
    const auto field = std::ranges::find(names, axis.path.substr(axis.path.rfind('.') + 1));
    if (axis.path.starts_with("job.") && field != names.end())
      plan.space.kept.insert(static_cast<LayoutField>(field - names.begin()));
  }
  if (const auto effort = arguments.whole_number("--effort", 1, 10'000'000))
    plan.effort.most_simulations = *effort;
  return plan;
}

Outcome run_optimize(const Arguments& arguments) {
  const OptimizePlan plan = plan_of(arguments);
  const ScenarioSource source = ScenarioSource::read(arguments.operands.front(), arguments.sets);
  return run_distributed(arguments, [&](const StudyRunner& runner) -> Outcome {
    const Optimum optimum = optimize(source, plan, runner);
    const ExitCode exit_code = optimum.best ? exit_fine : exit_infeasible;
    if (arguments.format != "scenario")
      return {study_output(arguments, optimum, optimize_page, optimize_json, optimize_csv), exit_code};
    if (!optimum.best) throw Infeasible(optimize_page(optimum).verdict);
    return {optimum.written};
  });
}

}  // namespace

Command optimize_command() {
  Command command{.name = "optimize",
                  .help = "Which layout, or which cluster, is best?",
                  .formats = study_formats(),
                  .flags = with_distribution_flags(
                      {{"--deadline", "TIME", "Find the cheapest cluster that finishes within it, like 60d"},
                       {"--budget", "DOLLARS", "Find the fastest cluster that costs no more, like 5M"},
                       {.name = "--vary",
                        .value_name = "PATH=V1,V2",
                        .help = "Clusters to choose among, as for sweep; & pairs a choice with its price",
                        .repeats = true},
                       {"--keep", "FIELDS", "Parts of the layout to leave alone, like zero,tensor_overlap"},
                       {"--megatron", "", "Only layouts that Megatron-LM launches as they are"},
                       {"--effort", "N",
                        "The most layouts to simulate on one cluster; " +
                            std::to_string(SearchEffort{}.most_simulations) + " by default"}}),
                  .run = run_optimize};
  command.formats.emplace_back("scenario");
  return command;
}

}  // namespace clustersim
