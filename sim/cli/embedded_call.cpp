#include "sim/cli/embedded_call.hpp"

#include "models/units/lists.hpp"
#include "sim/engine/cancellation.hpp"

namespace clustersim {

const std::vector<Command>& commands_without_batches() {
  static const std::vector<Command> commands = mapped(all_commands(), [](Command command) {
    command.batch = Command::Batch::never;
    return command;
  });
  return commands;
}

const Command& command_named(const std::string& name) {
  const auto command = std::ranges::find(commands_without_batches(), name, &Command::name);
  ensure(command != commands_without_batches().end(), "a front end names a command");
  return *command;
}

api::Output EmbeddedCall::run(const Command& command, const std::vector<std::string>& words,
                              api::Context context, const std::filesystem::path& program) {
  Arguments arguments{.context = std::move(context), .program = program};
  const auto work = [&] {
    parse_arguments(command, words, arguments);
    reserve_outputs(command, arguments);
    Outcome outcome = command.run(arguments);
    throw_if_cancelled();
    write_all(outcome, arguments.context.files);
    style_ = arguments.style;
    render_ = std::move(outcome.render);
    return std::move(outcome.output);
  };
  return catching_errors(work, arguments.context.options);
}

api::Output EmbeddedCall::render(const std::string& format) const {
  api::Style style = style_;
  style.format = format;
  return catching_errors([&] { return render_(style); }, style.options);
}

}  // namespace clustersim
