#include <csignal>

#include "sim/cli/command.hpp"

int main(int argc, char** argv) {
  std::signal(SIGPIPE, SIG_IGN);  // A reader that has seen enough is no error.
  std::signal(SIGXFSZ, SIG_IGN);  // A quota is reported as a full disk is.
  return clustersim::run_command_line(argc, argv);
}
