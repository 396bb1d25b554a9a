#include <filesystem>

#include "models/units/lists.hpp"
#include "sim/report/html/panels.hpp"
#include "sim/scenario/spec_json.hpp"
#include "sim/scenario/text/text_scan.hpp"

namespace clustersim {
namespace {

constexpr const char* reproduce_heading = "To reproduce it";
constexpr std::size_t most_bytes_of_files = 1'000'000;

std::string option_flags(const Options& options) {
  const Shortcuts& on = options.shortcuts;
  return fmt::format("--seed {} --replicas {}{}{}{}", options.seed, options.replicas,
                     on.fold ? "" : " --no-fold", on.reuse ? "" : " --no-reuse", on.skip ? "" : " --no-skip");
}

Html rerun_resolved(const Options& options, const Html& scenarios) {
  if (scenarios.empty()) return {};
  return joined({tag("p class=caption",
                     "A resolved scenario lists every preset and default in full. Save it "
                     "as scenario.json, and run:"),
                 html_code("clustersim run scenario.json " + option_flags(options)), scenarios});
}

/// Where to save a file so that the command finds it. A pipe has no path that could be used again.
std::string path_to_save(const std::string& path, const std::vector<std::string>& words) {
  namespace fs = std::filesystem;
  if (path == "-") return "standard-input.json";
  if (path == "/dev/stdin" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/fd/"))
    return fmt::format("pipe-{}.json", fs::path(path).filename().string());
  if (contains(words, path)) return path;
  std::error_code ignored;
  const fs::path normal = fs::path(path).lexically_normal();
  const fs::path inside = normal.lexically_relative(fs::current_path(ignored));
  return inside.empty() || *inside.begin() == ".." ? normal.string() : inside.string();
}

std::string command_of(const Invocation& invocation, const Options& options) {
  std::string command = "clustersim";
  std::string input;
  for (const std::string& word : invocation.words) {
    const bool is_file = std::ranges::count(invocation.files, word, &ReadFile::path) > 0;
    const std::string saved = is_file ? path_to_save(word, invocation.words) : word;
    if (is_file && word == "-") input = " < " + saved;
    command += ' ' + shell_word(word == "-" ? word : saved);
  }
  return fmt::format("{} {}{}", command, option_flags(options), input);
}

Html files_of(const Invocation& invocation) {
  Html files;
  std::vector<std::string> left_out;
  std::size_t bytes = 0;
  for (const ReadFile& file : invocation.files) {
    const std::string path = path_to_save(file.path, invocation.words);
    if (!file.json || bytes + file.json->size() > most_bytes_of_files) {
      left_out.push_back(path);
      continue;
    }
    bytes += file.json->size();
    files += tag("details class=file", joined({tag("summary", path), html_code(*file.json)}));
  }
  if (!left_out.empty())
    files += tag("p", "It also reads these files, which are not included here: " + joined_by(left_out, ", "));
  return files;
}

}  // namespace

Html folded_scenario(const std::string& name, const Scenario& scenario) {
  return tag("details", joined({tag("summary", name), html_code(scenario_text(scenario))}));
}

Html reproduce_panel(const Options& options, const Html& scenarios) {
  return panel(reproduce_heading, {}, rerun_resolved(options, scenarios));
}

Html reproduce_panel(const Invocation& invocation, const Options& options, const Html& scenarios) {
  if (invocation.words.empty())
    return panel("To simulate one design", {}, rerun_resolved(options, scenarios));
  return panel(
      reproduce_heading, "Save each file below under its name, if you do not have it, and run:",
      joined({tag("div class=command", html_code(command_of(invocation, options))), files_of(invocation),
              titled("To simulate one design", rerun_resolved(options, scenarios))}));
}

}  // namespace clustersim
