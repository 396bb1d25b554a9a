#include "tests/support/cli.hpp"

#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/scenario/text/text_scan.hpp"

namespace clustersim::testing {

Scratch::Scratch() {
  std::string pattern = (std::filesystem::temp_directory_path() / "clustersim-XXXXXX").string();
  if (!mkdtemp(pattern.data())) throw std::runtime_error("cannot make " + pattern);
  folder_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& content) const {
  std::filesystem::create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name, std::ios::binary) << content;
  return path(name);
}

std::string program_path() { return CLUSTERSIM_BINARY; }

std::string project_file(const std::string& relative) { return CLUSTERSIM_SOURCE_DIR "/" + relative; }

Finished cli(const std::vector<std::string>& arguments, const std::string& input) {
  const Scratch scratch;
  const std::vector<std::string> streams{scratch.write("in", input), scratch.write("out", ""),
                                         scratch.write("err", "")};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) {
    posix_spawn_file_actions_addopen(&actions, stream, streams[stream].c_str(), O_RDWR, 0);
  }
  posix_spawn_file_actions_addchdir_np(&actions, CLUSTERSIM_SOURCE_DIR);
  std::vector<std::string> words{CLUSTERSIM_BINARY};
  words.insert(words.end(), arguments.begin(), arguments.end());
  std::vector<char*> argv(words.size() + 1);
  for (std::size_t at = 0; at < words.size(); ++at) argv[at] = words[at].data();
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  if (error != 0 || waitpid(child, &status, 0) != child) throw std::runtime_error("cannot run " + words[0]);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_text_file(streams[1]),
          read_text_file(streams[2])};
}

nlohmann::json run_json(const std::string& scenario, const std::vector<std::string>& sets,
                        const std::vector<std::string>& flags) {
  std::vector<std::string> arguments{"run", "-", "--format", "json"};
  for (const std::string& set : sets) arguments.insert(arguments.end(), {"--set", set});
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  const Finished finished = cli(arguments, scenario);
  if (finished.exit_code != 0) throw std::runtime_error("run failed: " + finished.err);
  return finished.json();
}

}  // namespace clustersim::testing
