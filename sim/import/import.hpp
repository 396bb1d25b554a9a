#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/network/collective.hpp"
#include "models/units/units.hpp"
#include "sim/scenario/text/input_files.hpp"

namespace clustersim {

struct ImportNote {
  enum class Kind { read, assumed, skipped, warning, missing };
  Kind kind = Kind::read;
  std::string place;  // A file, with a line where there is one.
  std::string text;
};
constexpr std::array<std::string_view, 5> names_of(ImportNote::Kind) {
  return {"read", "assumed", "not read", "warning", "missing"};
}

/// One table of nccl-tests, out of place.
struct NcclTable {
  struct Row {
    Bytes size;
    Seconds time;
    Bandwidth bus_bandwidth;
    int line = 0;
  };
  std::string file;
  CollectiveOp op = CollectiveOp::all_reduce;
  int ranks = 0;   // Of one group.
  int hosts = 0;   // That one group spans.
  int groups = 1;  // That ran side by side.
  std::optional<std::string> gpu;
  std::vector<Row> rows;
};

/// A stretch of a training log with no restart or change of batch, less its warm-up.
struct LoggedSteps {
  std::string file;
  int line = 0;
  int count = 0;
  std::optional<double> global_batch;
  Seconds median;
  Seconds p10;
  Seconds p90;
  std::vector<std::string> sets;  // PATH=VALUE, where the log says otherwise than the other files.
};

struct InputFile {
  std::string path;
  std::string text;
};

struct ImportOptions {
  std::vector<std::string> sets;  // PATH=VALUE; they win over every file.
  std::optional<int> gpus;
  std::optional<CollectiveOp> op;                  // Of an nccl-tests table that does not name its own.
  std::map<std::string, std::string> environment;  // Of launch scripts.
  InputFiles files;                                // Where those that a scenario names are found.
};

struct Imported {
  std::string scenario;  // JSON: as much of one as the files cover.
  std::vector<NcclTable> nccl_tables;
  std::vector<LoggedSteps> logged_steps;
  std::vector<ImportNote> notes;
};

/// Throws InputError for a file of no kind that can be imported.
bool is_scenario(const InputFile& file);
/// Recognises each file by its content. Nothing in them is run. Throws InputError.
Imported import_files(std::vector<InputFile> files, const ImportOptions& options);

}  // namespace clustersim
