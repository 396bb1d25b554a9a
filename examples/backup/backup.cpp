#include <iostream>

#include "sim/components/storage/storage_system.hpp"
#include "sim/report/result_report.hpp"
#include "sim/scenario/load.hpp"
#include "sim/simulation/simulate.hpp"

using namespace clustersim;

/// Each hour, eight nodes write 20 TB to the tier that the job keeps its checkpoints on.
Task backup(StorageSystem* storage) {
  while (true) {
    co_await Sleep(storage->engine(), hours(1));
    co_await storage->write(storage->tier("shared"), terabytes(20), 8, {.gpu = false});
  }
}

int main() { std::cout << result_json(simulate(load_scenario("-"), {.components = {backup}})); }
