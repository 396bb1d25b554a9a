#include "sim/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "models/fields/codec.hpp"
#include "models/units/errors.hpp"
#include "sim/cli/commands.hpp"
#include "sim/cli/output.hpp"

namespace clustersim {
namespace {

void add_simulation_flags(CLI::App& parser, Options& options) {
  Shortcuts& shortcuts = options.shortcuts;
  parser.add_option("--seed", options.seed, "Seed of every random stream")
      ->check(CLI::Range(0.0, 0x1p53).description("N"))
      ->capture_default_str();
  parser
      .add_option("--replicas", options.replicas, "Runs with different failures, for means and percentiles")
      ->check(CLI::Range(1, most_replicas).description("N"))
      ->capture_default_str();
  parser.add_option("--threads", options.threads, "One a core by default; no result depends on it")
      ->check(CLI::Range(1, 1024).description("N"));
  parser.add_flag_callback(
      "--exact", [&] { shortcuts = {false, false, false}; }, "Turn off all three shortcuts:");
  parser.add_flag_callback(
      "--no-fold", [&] { shortcuts.fold = false; }, "Simulate every rank and link apart");
  parser.add_flag_callback(
      "--no-reuse", [&] { shortcuts.reuse = false; }, "Simulate a step whenever it is needed");
  parser.add_flag_callback("--no-skip", [&] { shortcuts.skip = false; }, "Go through what repeats");
}

void add_command(CLI::App& app, const Command& command, Arguments& arguments) {
  CLI::App& parser = *app.add_subcommand(command.name, command.help);
  if (command.most_operands > 0) {
    parser.add_option(command.operand, arguments.operands, command.operand_help)
        ->expected(std::max(1, command.fewest_operands), command.most_operands)
        ->required(command.fewest_operands > 0);
  }
  for (const Flag& flag : command.flags) {
    const auto keep = [&](const std::string& value) { arguments.flags[flag.name] = value; };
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
  parser.add_option("--format", arguments.format, "By default, " + command.formats.front())
      ->check(CLI::IsMember(command.formats));
  parser.add_option("-o,--output", arguments.output, "Write here, not to stdout")->type_name("FILE");
  if (command.takes_sets) {
    parser.add_option("--set", arguments.sets, "Override one field; the value is JSON, or else text")
        ->type_name("PATH=VALUE")
        ->allow_extra_args(false);
  }
  if (command.simulates) add_simulation_flags(parser, arguments.options);
  parser.preparse_callback([&](std::size_t) { arguments.format = command.formats.front(); });
}

int execute(const Command& command, Arguments& arguments) {
  const std::string& output = arguments.output;
  try {
    arguments.terminal.colour = wants_colour(output);
    check_output(output);
    const Outcome outcome = command.run(arguments);
    if (outcome.has_output) write_output(output, outcome.output);
    if (outcome.once_written) outcome.once_written();
    print_message(outcome.message);
    return outcome.exit_code;
  } catch (const InputError& error) {
    print_message(error.what());
    return exit_bad_input;
  } catch (const Infeasible& error) {
    print_message(error.what());
    return exit_infeasible;
  } catch (const std::exception& error) {
    print_message(fmt::format("internal error: {}. This fault is ours; --seed {} repeats it.", error.what(),
                              arguments.options.seed));
    return exit_our_fault;
  }
}

}  // namespace

std::vector<CommandHelp> command_help() {
  std::vector<CommandHelp> all;
  for (const Command& command : all_commands()) {
    CLI::App app;
    Arguments unused;
    add_command(app, command, unused);
    const std::string operands = command.operand + (command.most_operands > 1 ? "..." : "");
    CommandHelp help{command.name, command.help,
                     command.fewest_operands > 0 ? operands : "[" + operands + "]", command.operand_help,
                     command.formats};
    if (command.most_operands == 0) help.operands.clear();
    for (const CLI::Option* option : app.get_subcommand(command.name)->get_options()) {
      if (option->get_lnames().empty() || option->get_group().empty()) continue;
      FlagHelp flag{.help = option->get_description()};
      for (const std::string& letter : option->get_snames()) flag.names.push_back("-" + letter);
      flag.names.push_back("--" + option->get_lnames().front());
      const std::string type = option->get_type_name();  // Such as "INT:N", where a check renames it.
      if (option->get_expected_min() > 0) flag.value_name = type.substr(type.find(':') + 1);
      help.flags.push_back(std::move(flag));
    }
    all.push_back(std::move(help));
  }
  return all;
}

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
    if (!named || command.name == argv[1]) add_command(app, command, arguments);
    names.push_back(command.name);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty()) {
      print_message(fmt::format(R"("{}" is not a command; {})", argv[1], suggestion(argv[1], names)));
      return exit_bad_input;
    }
    return app.exit(error) == 0 ? exit_fine : exit_bad_input;
  }
  const std::string chosen = app.get_subcommands().front()->get_name();
  return execute(*std::ranges::find(commands, chosen, &Command::name), arguments);
}

}  // namespace clustersim
