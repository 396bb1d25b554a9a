#include "sim/cli/commands.hpp"
#include "sim/report/storage_report.hpp"
#include "sim/study/benchmark/storage_load.hpp"

namespace clustersim {
namespace {

Outcome storage(const Arguments& arguments) {
  const StorageLoadResult result = run_storage_load(arguments.scenario());
  return {arguments.json() ? storage_load_json(result) : storage_load_text(result, arguments.terminal)};
}

}  // namespace

Command storage_command() {
  return {.name = "storage",
          .help = "What latency, IOPS and throughput should a storage benchmark show?",
          .simulates = false,
          .run = storage};
}

}  // namespace clustersim
