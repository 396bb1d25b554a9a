#include "sim/api/job_flags.hpp"
#include "sim/cli/command.hpp"

namespace clustersim {
namespace {

template <auto Answer>
Outcome of_scenario(const Arguments& given) {
  return shown(Answer(given.scenario(), given.context), given.style);
}

Outcome run_optimize(const Arguments& given) {
  return shown(api::optimize({given.scenario(), given.lists.at("--vary"), given.flag("--deadline"),
                              given.flag("--budget"), given.flag("--keep"), given.flag("--effort"),
                              given.has("--megatron")},
                             given.context),
               given.style);
}

Outcome run_compare(const Arguments& given) {
  return shown(api::compare({given.operands, given.sets, given.flag("--by")}, given.context), given.style);
}

Outcome run_sweep(const Arguments& given) {
  api::SweepRequest request{given.scenario(), given.lists.at("--vary"), given.flag("--by")};
  // A shard writes no report, so it holds the least.
  if (given.renders_once) request.format = given.has("--shard") ? "text" : given.style.format;
  return shown(api::sweep(request, given.context), given.style);
}

Outcome run_collective(const Arguments& given) {
  return shown(api::collective({given.scenario(), given.flag("--op"), given.flag("--bytes"),
                                given.flag("--gpus"), given.flag("--algorithm")},
                               given.context),
               given.style);
}

Outcome run_diagnose(const Arguments& given) {
  const std::vector<std::string> measurements(given.operands.begin() + 1, given.operands.end());
  return shown(api::diagnose({given.scenario(), measurements, given.lists.at("--target")}, given.context),
               given.style);
}

Flag target_flag() {
  return {
      .name = "--target",
      .value_name = "PATH=VALUE",
      .help =
          "Set a field of the target job, for which each cause's effect is predicted, like cluster.nodes=256",
      .repeats = true};
}

Outcome describe_fields(const Arguments& given) {
  api::Style style = given.style;
  if (style.format == "auto") style.format = given.operand().empty() ? "json" : "text";
  return shown(api::Schema{given.operand()}, style);
}

std::vector<std::string> study_formats(std::vector<std::string> more = {}) {
  more.insert(more.begin(), {"text", "json", "csv", "markdown", "html"});
  return more;
}

Flag output_flag(const char* name, const char* help) {
  return {.name = name, .value_name = "FILE", .help = help, .writes = true};
}

std::vector<Flag> after_job_flags(std::vector<Flag> flags) {
  auto place = flags.begin();
  for (const api::JobFlag& flag : api::job_flags())
    place = flags.insert(place, {flag.name, flag.value_name, flag.help}) + 1;
  return flags;
}

std::vector<Command> simulating_commands() {
  return {
      {.name = "run",
       .help = "Simulate a scenario: its speed, where the time goes, and its cost",
       .operand_help = "A scenario file, or - for stdin; without one, give --model, --gpu and --gpus",
       .fewest_operands = 0,
       .formats = {"text", "json", "html", "csv"},
       .batch = Command::Batch::on_request,
       .flags = after_job_flags(
           {output_flag("--trace", "Write one step and the whole run as a Chrome trace, for Perfetto"),
            output_flag("--events",
                        "Write the step's and the run's events as CSV, or as JSON Lines to a .jsonl file"),
            output_flag("--series", "Write the step's and the run's time series, in the same formats"),
            {"--scope", "step|run", "Put only the step, or only the run, in those files"}}),
       .run = run_scenario},
      {.name = "compare",
       .help = "Rank several designs, and show by how much and why they differ",
       .operand_help = "Two or more scenario files",
       .fewest_operands = 2,
       .most_operands = 1000,
       .formats = study_formats(),
       .flags = {{"--by", "PATH", "Rank by this result path, not by the cost of equal work"}},
       .run = run_compare},
      {.name = "sweep",
       .help = "Vary fields over a grid, and find the best point and the knee",
       .formats = study_formats(),
       .batch = Command::Batch::always,
       .flags = {{.name = "--vary",
                  .value_name = "PATH=V1,V2",
                  .help = "Values, or ranges: 1..8, 64..512:64, 8..512:x2. Repeat it for a grid; & varies "
                          "fields together",
                  .required = true,
                  .repeats = true},
                 {"--by", "PATH", "The result path for which the knee and the best point are marked"}},
       .run = run_sweep},
      {.name = "check",
       .help = "Check scenarios against their `expect` bounds or a baseline, as in CI",
       .operand_help = "Scenario files, each with its `expect`",
       .most_operands = 10'000,
       .formats = {"text", "json", "markdown", "junit"},
       .flags = {{"--baseline", "FILE", "File of accepted results, from which drift is measured"},
                 {"--update", "", "Store these results in the baseline"},
                 {"--tolerance", "SHARE", "Also limit the drift of step time, wall time and cost, like 2%"},
                 output_flag("--junit", "Also write JUnit XML here"),
                 output_flag("--markdown", "Also write a pull request comment in Markdown here")},
       .run = check_scenarios},
      {.name = "audit",
       .help = "Check a design against common sizing and reliability rules",
       .formats = study_formats({"junit"}),
       .run = of_scenario<api::audit>},
      {.name = "advise",
       .help = "Rank changes to a design by the time and money that they save",
       .formats = study_formats(),
       .run = of_scenario<api::advise>},
      {.name = "optimize",
       .help = "Search for the best parallel layout or cluster",
       .formats = study_formats({"scenario"}),
       .batch = Command::Batch::always,
       .flags = {{"--deadline", "TIME", "Find the cheapest cluster that finishes within this time, like 60d"},
                 {"--budget", "DOLLARS", "Find the fastest cluster that costs no more than this, like 5M"},
                 {.name = "--vary",
                  .value_name = "PATH=V1,V2",
                  .help = "Clusters to choose among, as for sweep; & pairs a choice with its price",
                  .repeats = true},
                 {"--keep", "FIELDS", "Layout fields to keep as they are, like zero,tensor_overlap"},
                 {"--megatron", "", "Search only layouts that Megatron-LM can launch unchanged"},
                 {"--effort", "N",
                  "The most layouts to simulate per cluster; " +
                      std::to_string(SearchEffort{}.most_simulations) + " by default"}},
       .run = run_optimize},
      {.name = "storage",
       .help = "Predict a storage benchmark's latency, IOPS and throughput",
       .simulates = false,
       .run = of_scenario<api::storage>},
      {.name = "collective",
       .help = "Predict nccl-tests results",
       .formats = {"text", "json", "csv"},
       .flags =
           {{"--op", "OP",
             "all_reduce (the default), all_gather, reduce_scatter, all_to_all, broadcast or send_recv"},
            {"--bytes", "B1,B2",
             "Message sizes as in nccl-tests, such as 1024B,64MiB; by default 1 KiB to 16 GiB"},
            {"--gpus", "N", "Use only the first N GPUs"},
            {"--algorithm", "NAME",
             "Force an algorithm, as NCCL_ALGO does: ring, tree, nvls, nvls-tree, sharp, nvls-sharp or pat"}},
       .run = run_collective},
  };
}

}  // namespace

std::vector<Command> all_commands() {
  std::vector<Command> all = simulating_commands();
  all.insert(
      all.end(),
      {{.name = "init",
        .help = "Write a starting scenario from a model, a GPU and a GPU count",
        .fewest_operands = 0,
        .most_operands = 0,
        .formats = {"json"},
        .simulates = false,
        .flags = after_job_flags({}),
        .run = write_starting_scenario},
       {.name = "import",
        .help = "Make a scenario from your configs and scripts, or measurements from your logs",
        .operand = "FILE",
        .operand_help = "A model config, launch script, trainer config, Slurm topology, log or scenario",
        .most_operands = 1000,
        .formats = {"auto", "text", "json", "csv"},
        .simulates = false,
        .flags =
            after_job_flags({{.name = "--env",
                              .value_name = "NAME=VALUE",
                              .help = "A variable that a launch script reads; 1, 2, ... are its arguments",
                              .repeats = true},
                             {"--op", "OP", "The collective, for nccl-tests output that does not name it"}}),
        .run = import_given_files},
       {.name = "resolve",
        .help = "Print a scenario with every base, preset and default written out",
        .simulates = false,
        .run = of_scenario<api::resolve>},
       {.name = "catalog",
        .help = "List the presets, or show one with the source of each figure",
        .operand = "NAME",
        .operand_help = "A family such as gpu, a preset such as h100-sxm, or both",
        .fewest_operands = 0,
        .most_operands = 2,
        .takes_sets = false,
        .simulates = false,
        .run =
            [](const Arguments& given) {
              return shown(api::catalog(given.operand(0), given.operand(1)), given.style);
            }},
       {.name = "schema",
        .help = "Print the JSON Schema of a scenario, or explain the fields under a path",
        .operand = "PATH",
        .operand_help = "A field path, such as job.checkpoint",
        .fewest_operands = 0,
        .formats = {"auto", "json", "text", "markdown"},
        .takes_sets = false,
        .simulates = false,
        .run = describe_fields},
       {.name = "completion",
        .help = "Print a script that completes commands, flags, presets and fields",
        .operand = "SHELL",
        .operand_help = "bash, zsh or fish",
        .formats = {"text"},
        .takes_sets = false,
        .simulates = false,
        .run = write_completion},
       {.name = "manual",
        .help = "Print the manual page, for `man -l -`",
        .fewest_operands = 0,
        .most_operands = 0,
        .formats = {"roff"},
        .takes_sets = false,
        .simulates = false,
        .run = write_manual},
       {.name = "diagnose",
        .help = "List possible causes of a gap between measured and simulated step time",
        .operand = "FILE",
        .operand_help = "A scenario file, and then training logs or CSV files of step times",
        .fewest_operands = 2,
        .most_operands = 100,
        .formats = {"text", "json", "markdown"},
        .simulates = false,
        .flags = {target_flag()},
        .run = run_diagnose},
       {.name = "calibrate",
        .help = "Fit the simulator's constants to measurements",
        .operand = "MEASUREMENTS",
        .operand_help = "nccl-tests output, training logs with their launch script, or CSV files of times",
        .most_operands = 100,
        .formats = {"text", "json", "catalog"},
        .simulates = false,
        .flags = {{"--scenario", "FILE", "A scenario that supplies whatever the measurements leave out"},
                  output_flag("--save", "Write the constants to a .json file that a scenario can use"),
                  {"--from-priors", "", "Start from the unfitted priors, not the catalog's constants"},
                  target_flag()},
        .run = calibrate_constants}});
  return all;
}

}  // namespace clustersim
