
#include "models/units/lists.hpp"
#include "sim/cli/command.hpp"

namespace clustersim {
namespace {

/// As one line of roff, which takes nothing in it for a request.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char letter : text) {
    escaped += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
  }
  return escaped;
}

std::string section_on(const CommandHelp& command) {
  std::string text =
      fmt::format(".SS clustersim {} {}\n{}\n", command.name, command.operands, roff(command.help));
  if (!command.operands.empty())
    text += fmt::format(".TP\n.I {}\n{}\n", command.operands, roff(command.operand_help));
  for (const FlagHelp& flag : command.flags) {
    if (flag.names.back() == "--help") continue;
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n", roff(joined_by(flag.names, ", ")),
                        roff(flag.value_name), roff(flag.help));
  }
  return text;
}

}  // namespace

Outcome write_manual(const Arguments& /*given*/) {
  std::string text = fmt::format(R"(.TH CLUSTERSIM 1
.ad l
.SH NAME
clustersim \- simulate a GPU training cluster
.SH SYNOPSIS
.B clustersim
.I COMMAND
[\fIFILE\fR...] [\fIFLAG\fR...]
.SH DESCRIPTION
{}
A scenario is a JSON file that describes a cluster and a job, and \- stands for stdin.
Results go to stdout and messages to stderr.
.SH EXAMPLES
.nf
{}
{}
{}
.fi
.SH COMMANDS
)",
                                 roff(program_summary),
                                 roff("clustersim run --model llama3-70b --gpu h100 --gpus 512 --tokens 2T"),
                                 roff("clustersim import pretrain.sbatch topology.conf -o mine.json"),
                                 roff("clustersim sweep mine.json --vary cluster.spares=0,2,4"));
  for (const CommandHelp& command : command_help()) text += section_on(command);
  return {{text + fmt::format(R"(.SH EXIT STATUS
{}
.SH ENVIRONMENT
.TP
.B NO_COLOR
Turns colour off.
.SH SEE ALSO
The pages under share/doc/clustersim, and the scenarios under share/clustersim.
)",
                              roff(exit_code_summary))}};
}

}  // namespace clustersim
