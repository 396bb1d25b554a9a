#include <algorithm>
#include <array>
#include <cstdio>

#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>

#include "models/units/lists.hpp"
#include "sim/batch/batch_runner.hpp"
#include "sim/report/output.hpp"
#include "sim/report/page.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

/// The user's words, less those that concern only the submitter.
std::string shard_words(const std::vector<std::string>& words) {
  constexpr std::array with_value{"--slurm-tasks", "--sbatch", "--work-dir"};
  std::string text;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string name = words[at].substr(0, words[at].find('='));
    if (std::ranges::count(with_value, name) > 0) {
      at += name == words[at];
    } else if (name != "--slurm") {
      text += ' ' + shell_word(words[at]);
    }
  }
  return text;
}

/// No #SBATCH line follows the first command, so none can come from a user's text.
std::string script(const JobArray& array) {
  return fmt::format(
      "#!/bin/sh\nset -e\ncd {}\nexec {}{} --work-dir {} --shard \"$SLURM_ARRAY_TASK_ID/{}\"\n",
      shell_word(fs::current_path().string()), shell_word(fs::read_symlink("/proc/self/exe").string()),
      shard_words(array.words), shell_word(array.folder.string()), array.shards);
}

std::string sbatch_command(const JobArray& array, const std::string& script_path) {
  const std::string logs =
      boost::replace_all_copy((array.folder / array.stem).string(), "%", "%%") + ".%a.log";
  std::string command = "sbatch --job-name=clustersim";
  try {
    const boost::escaped_list_separator<char> spaces("\\", " ", "\"'");
    for (const std::string& word : boost::tokenizer(array.sbatch_options, spaces)) {
      if (!word.empty()) command += ' ' + shell_word(word);
    }
  } catch (const boost::escaped_list_error& error) {
    throw InputError("--sbatch", error.what());
  }
  const bool whole = array.unfinished.size() == array.shards;
  const std::string indices =
      whole ? fmt::format("0-{}", array.shards - 1) : joined_by(array.unfinished, ",");
  return fmt::format("{} --parsable --wait --array={} --output={} {}", command, indices, shell_word(logs),
                     shell_word(script_path));
}

}  // namespace

void submit_and_wait(const JobArray& array) {
  std::error_code ignored;
  fs::create_directories(array.folder, ignored);
  const std::string script_path = (array.folder / (array.stem + ".sbatch")).string();
  write_output(script_path, script(array));
  std::FILE* sbatch = popen(sbatch_command(array, script_path).c_str(), "r");
  ensure(sbatch != nullptr, "a process can be started");
  bool has_job_id = false;
  while (std::fgetc(sbatch) != EOF) has_job_id = true;
  pclose(sbatch);
  if (!has_job_id)
    throw InputError("--slurm", "sbatch is not on the PATH, or refused the job; --sbatch passes it options");
}

}  // namespace clustersim
