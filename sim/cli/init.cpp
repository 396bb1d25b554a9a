#include <cctype>
#include <filesystem>

#include <fmt/format.h>

#include "sim/cli/commands.hpp"
#include "sim/cli/job_flags.hpp"
#include "sim/study/init/starting_scenario.hpp"

namespace clustersim {
namespace {

namespace fs = std::filesystem;

constexpr const char* schema_file = "scenario.schema.json";

std::string file_uri(const fs::path& path) {
  std::string uri = "file://";
  for (const char letter : path.string()) {
    const bool plain = std::isalnum(static_cast<unsigned char>(letter)) ||
                       std::string_view("/-_.~").find(letter) != std::string_view::npos;
    uri += plain ? std::string(1, letter) : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return uri;
}

/// Where an installation or a build keeps it.
std::optional<fs::path> find_schema() {
  std::error_code ignored;
  const fs::path folder = fs::read_symlink("/proc/self/exe", ignored).parent_path();
  for (const fs::path& path :
       {folder.parent_path() / "share/clustersim" / schema_file, folder / schema_file}) {
    if (path.is_absolute() && fs::exists(path, ignored)) return path;
  }
  return std::nullopt;
}

Outcome write_starting_scenario(const Arguments& arguments) {
  const std::vector<std::string> sets =
      job_sets(arguments);  // First, as it reports every wrong flag at once.
  const std::optional<fs::path> schema = find_schema();
  Outcome outcome{starting_scenario(sets, gpus_flag(arguments), schema ? file_uri(*schema) : schema_file)};
  if (!schema && !arguments.output.empty())
    outcome.message = fmt::format("for editors, put `clustersim schema -o {}` beside it", schema_file);
  return outcome;
}

}  // namespace

Command init_command() {
  return {.name = "init",
          .help = "Write a starting scenario from a model, a GPU and a count",
          .fewest_operands = 0,
          .most_operands = 0,
          .formats = {"json"},
          .simulates = false,
          .flags = job_flags(),
          .run = write_starting_scenario};
}

}  // namespace clustersim
