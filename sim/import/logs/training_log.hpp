#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/import/readers.hpp"

namespace clustersim {

struct LogEntry {
  int line = 0;
  double step = 0;
  Seconds time;
  std::optional<double> batch;
};

/// The number that follows `label`, after any quotes, colon or equals sign.
std::optional<double> figure(std::string_view line, std::string_view label);

/// In samples, from torchtitan's line "Trainer is initialized with", which may count in tokens.
struct TitanBatch {
  std::optional<double> global, local, accumulated, sequence;
};
TitanBatch titan_batch_in(std::string_view line);

/// What a log says of its own job, by the scenario's paths, and "gpus".
using StatedJob = std::map<std::string, double>;
/// Gives the draft the model and the GPUs, where only the log has them.
StatedJob job_stated_in(std::string_view text, Draft& draft);
/// PATH=VALUE. The log knows best what ran, so it wins over the other files, though not over the command
/// line.
std::vector<std::string> corrections(const StatedJob& stated, Draft& draft);

bool is_trainer_log(std::string_view text);
/// Of Hugging Face's Trainer: its progress bar or, without one, the mean of the whole run.
std::vector<LogEntry> trainer_entries(std::string_view text, Draft& draft);

}  // namespace clustersim
