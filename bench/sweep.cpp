// Measures the CPU time and peak memory of sweeps as they grow, and of one shard of a large sweep. The first
// argument names another build to measure.

#include <filesystem>
#include <string>

#include <fmt/format.h>
#include <unistd.h>

#include "bench/table/measure.hpp"
#include "models/units/lists.hpp"
#include "models/units/readable.hpp"

namespace clustersim::bench {
namespace {

namespace fs = std::filesystem;

class Sweeps {
 public:
  explicit Sweeps(std::string program) : program_(std::move(program)) {}

  /// Once, on one thread, with an empty journal.
  [[nodiscard]] Cost cost_of(const std::string& vary, const Words& flags = {}) const {
    const fs::path folder = fs::temp_directory_path() / fmt::format("clustersim-bench-sweep-{}", getpid());
    Words command{program_, "sweep", "scenarios/balanced.json", "--vary", vary, "--threads", "1"};
    append(command, Words{"--work-dir", folder.string()});
    append(command, flags);
    const Cost cost = measure(command, "/dev/null", {});
    fs::remove_all(folder);
    return cost;
  }

 private:
  std::string program_;
};

std::string prices(int points) { return fmt::format("prices.gpu_hour=1..{}", points); }
std::string networks(int points) {
  return fmt::format("cluster.node.nics.bandwidth=101 Gb/s..{} Gb/s", 100 + points);
}

void print_row(const std::string& what, const Cost& cost, const std::string& remark = "") {
  fmt::print("{:<44}{:>9}{:>6.0f} MiB  {}\n", what, readable(cost.cpu), cost.memory / mebibytes(1), remark);
}

void print_growth(const Sweeps& sweeps, std::string_view what, std::string (*vary)(int), const char* format) {
  constexpr int few = 1000;
  constexpr int many = 3000;
  const Cost small = sweeps.cost_of(vary(few), {"--format", format});
  const Cost large = sweeps.cost_of(vary(many), {"--format", format});
  print_row(fmt::format("{} {} as {}", with_commas(few), what, format), small);
  print_row(fmt::format("{} {} as {}", with_commas(many), what, format), large,
            readable((large.memory - small.memory) / (many - few)) + " per added point");
}

void measure_sweeps(const Sweeps& sweeps) {
  fmt::print("{:<44}{:>9}{:>10}\n", "scenarios/balanced.json, one thread", "CPU", "memory");
  const Cost alone = sweeps.cost_of(prices(100));
  const Cost shard = sweeps.cost_of(prices(100'000), {"--shard", "999/1000"});
  print_row("100 prices", alone);
  print_row("100 of 100,000 prices, as a shard", shard,
            fmt::format("{:.2f}x the time of 100", shard.cpu / alone.cpu));
  for (const char* format : {"text", "html", "json"}) print_growth(sweeps, "prices", prices, format);
  print_growth(sweeps, "NIC bandwidths", networks, "csv");
}

}  // namespace
}  // namespace clustersim::bench

int main(int argc, char** argv) {
  clustersim::bench::measure_sweeps(clustersim::bench::Sweeps(argc > 1 ? argv[1] : "build/clustersim"));
}
