#include <mutex>

#include <CLI/CLI.hpp>

#include "models/fields/codec.hpp"
#include "models/units/lists.hpp"
#include "sim/cli/command.hpp"
#include "sim/cli/progress.hpp"
#include "sim/report/output.hpp"

namespace clustersim {
namespace {

CLI::Validator whole_number(std::int64_t least, std::int64_t most) {
  const auto complaint = [=](const std::string& text) {
    return CLI::Range(least, most)(text).empty()
               ? ""
               : fmt::format("got {:.40}, expected a whole number from {} to {}", text, least, most);
  };
  return {complaint, "N"};
}

void add_simulation_flags(CLI::App& parser, Options& options) {
  Shortcuts& shortcuts = options.shortcuts;
  parser.add_option("--seed", options.seed, "Random seed")
      ->check(whole_number(0, 1LL << 53))
      ->capture_default_str();
  parser
      .add_option("--replicas", options.replicas,
                  "Number of runs with different random failures, for means and percentiles")
      ->check(whole_number(1, most_replicas))
      ->capture_default_str();
  parser
      .add_option("--threads", options.threads,
                  "Worker threads, one per core by default; results do not depend on it")
      ->check(whole_number(1, 1024));
  parser.add_flag_callback(
      "--exact", [&] { shortcuts = {false, false, false}; }, "The same as --no-fold --no-reuse --no-skip");
  parser.add_flag_callback(
      "--no-fold", [&] { shortcuts.fold = false; },
      "Simulate every rank and link separately, even identical ones");
  parser.add_flag_callback(
      "--no-reuse", [&] { shortcuts.reuse = false; },
      "Simulate a step each time it is needed, without caching it");
  parser.add_flag_callback(
      "--no-skip", [&] { shortcuts.skip = false; }, "Simulate repeating work in full, without extrapolating");
}

void add_flags(CLI::App& parser, const Command& command, Arguments& arguments) {
  if (command.most_operands > 0) {
    parser.add_option(command.operand, arguments.operands, command.operand_help)
        ->expected(std::max(1, command.fewest_operands), command.most_operands)
        ->required(command.fewest_operands > 0);
  }
  std::vector<Flag> flags = command.flags;
  if (command.batch != Command::Batch::never) append(flags, batch_flags());
  for (const Flag& flag : flags) {
    const auto keep = [&arguments, name = flag.name](const std::string& value) {
      arguments.flags[name] = value;
    };
    if (flag.repeats) {
      parser.add_option(flag.name, arguments.lists[flag.name], flag.help)
          ->type_name(flag.value_name)
          ->required(flag.required);
    } else if (flag.value_name.empty()) {
      parser.add_flag_callback(flag.name, [keep] { keep(""); }, flag.help);
    } else {
      parser.add_option_function<std::string>(flag.name, keep, flag.help)
          ->type_name(flag.value_name)
          ->required(flag.required);
    }
  }
  parser
      .add_option("--format", arguments.style.format, "Output format; by default " + command.formats.front())
      ->check(CLI::IsMember(command.formats));
  parser.add_option("-o,--output", arguments.output, "Write to this file, not to stdout")->type_name("FILE");
  if (command.takes_sets) {
    parser.add_option("--set", arguments.sets, "Override one field; the value is JSON, or else text")
        ->type_name("PATH=VALUE")
        ->allow_extra_args(false);
  }
  if (command.simulates) add_simulation_flags(parser, arguments.context.options);
  parser.preparse_callback([&](std::size_t) { arguments.style.format = command.formats.front(); });
  parser.final_callback([&] { arguments.style.options = arguments.context.options; });
}

api::Output carry_out(const Command& command, Arguments& arguments) {
  api::Context& context = arguments.context;
  reserve_outputs(command, arguments);
  arguments.style.terminal.colour = wants_colour(arguments.output);
  arguments.renders_once = true;
  std::optional<ProgressBar> bar(std::in_place, command.name,
                                 std::ranges::count(arguments.operands, "-") > 0);
  context.note = [&](const std::string& message) { bar->print(message); };
  context.progress = [&](const std::string& things, std::size_t done, std::size_t all) {
    bar->show(things, done, all);
  };
  const BatchPlan plan = batch_plan(arguments);
  BatchRunner batch(plan);
  if (plan.asked_for || command.batch == Command::Batch::always) context.run_tasks = std::ref(batch);
  Outcome outcome = command.run(arguments);
  bar.reset();
  outcome.files.emplace_back(arguments.output, std::move(outcome.output.text));
  write_all(outcome, context.files);
  batch.clean_up();
  return {"", outcome.output.exit_code, outcome.output.message};
}

}  // namespace

void parse_arguments(const Command& command, std::vector<std::string> words, Arguments& arguments) {
  CLI::App parser;
  add_flags(parser, command, arguments);
  std::ranges::reverse(words);  // CLI11 takes them from the back.
  try {
    parser.parse(words);
  } catch (const CLI::ParseError& error) {
    throw InputError("", error.what());
  }
}

void reserve_outputs(const Command& command, const Arguments& arguments) {
  std::vector<std::string> outputs{arguments.output};
  for (const Flag& flag : command.flags) {
    if (flag.writes && arguments.has(flag.name)) outputs.push_back(*arguments.flag(flag.name));
  }
  for (const std::string& path : outputs) {
    check_output(path);
    if (is_replaced(path)) arguments.context.files.reserve_output(path);
  }
}

void write_all(const Outcome& outcome, const InputFiles& inputs) {
  inputs.check_outputs();
  std::map<std::string, std::string_view> texts;
  for (const auto& [path, text] : outcome.files) {
    check_output(path);
    if (is_replaced(path) && texts.try_emplace(output_identity(path), text).first->second != text)
      refuse_file(path, "is named for two outputs; give each a file of its own");
  }
  for (const auto& [path, text] : outcome.files) {
    static std::mutex drafting;  // A draft is named for the process, whose threads may each run a command.
    const std::scoped_lock lock(drafting);
    write_output(path, text);
  }
}

api::Output catching_errors(const std::function<api::Output()>& work, const Options& options) {
  try {
    return work();
  } catch (const ShardFinished& finished) {
    return {.message = finished.what()};
  } catch (const InputError& error) {
    return {"", api::ExitCode::bad_input, error.what()};
  } catch (const Infeasible& error) {
    return {"", api::ExitCode::infeasible, error.what()};
  } catch (const std::exception& error) {
    return {"", api::ExitCode::our_fault,
            fmt::format("internal error: {}. This is a bug in clustersim; --seed {} reproduces it.",
                        error.what(), options.seed)};
  }
}

CommandHelp help_of(const Command& command) {
  CLI::App parser;
  Arguments unused;
  add_flags(parser, command, unused);
  const std::string operands = command.operand + (command.most_operands > 1 ? "..." : "");
  CommandHelp help{command.name, command.help, command.fewest_operands > 0 ? operands : "[" + operands + "]",
                   command.operand_help, command.formats};
  if (command.most_operands == 0) help.operands.clear();
  for (const CLI::Option* option : parser.get_options()) {
    if (option->get_lnames().empty() || option->get_group().empty()) continue;
    FlagHelp flag{.help = option->get_description(), .repeats = option->get_expected_max() > 1};
    for (const std::string& letter : option->get_snames()) flag.names.push_back("-" + letter);
    flag.names.push_back("--" + option->get_lnames().front());
    const std::string type = option->get_type_name();  // Such as "INT:N", where a check renames it.
    if (option->get_expected_min() > 0) flag.value_name = type.substr(type.find(':') + 1);
    help.flags.push_back(std::move(flag));
  }
  return help;
}

std::vector<CommandHelp> command_help() { return mapped(all_commands(), help_of); }

int run_command_line(int argc, const char* const* argv) {
  CLI::App app(program_summary, "clustersim");
  app.set_version_flag("--version", "clustersim " CLUSTERSIM_VERSION);
  app.footer(fmt::format("Exit codes: {}", exit_code_summary));
  app.require_subcommand(1);
  const std::vector<Command> commands = all_commands();
  Arguments arguments;
  arguments.words.assign(argv + 1, argv + argc);
  std::vector<std::string_view> names;
  // Setting up every command's flags takes as long as reading a scenario.
  const bool named = argc > 1 && std::ranges::count(commands, argv[1], &Command::name) > 0;
  for (const Command& command : commands) {
    if (!named || command.name == argv[1])
      add_flags(*app.add_subcommand(command.name, command.help), command, arguments);
    names.push_back(command.name);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    constexpr int exit_bad_input = static_cast<int>(api::ExitCode::bad_input);
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty()) {
      print_message(fmt::format(R"("{}" is not a command; {})", argv[1], suggestion(argv[1], names)));
      return exit_bad_input;
    }
    return app.exit(error) == 0 ? 0 : exit_bad_input;
  }
  const std::string chosen = app.get_subcommands().front()->get_name();
  const Command& command = *std::ranges::find(commands, chosen, &Command::name);
  const api::Output output =
      catching_errors([&] { return carry_out(command, arguments); }, arguments.context.options);
  print_message(output.message);
  return static_cast<int>(output.exit_code);
}

}  // namespace clustersim
