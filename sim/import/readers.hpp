#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/import/draft.hpp"
#include "sim/import/trainers/settings.hpp"

// One reader for each kind of file. Each throws InputError, naming the draft's open file.

namespace clustersim {

/// A Slurm or shell script that launches a trainer, or just its command line.
void read_launch_script(std::string_view text, const ImportOptions& options, Draft& draft);
void read_megatron_model(Settings& flags, Draft& draft);
void read_megatron_job(Settings& flags, Draft& draft);

void read_torchtitan(std::string_view text, Draft& draft);
/// With the `text` of the config, problems name their lines.
void read_deepspeed(const Json& config, Draft& draft, std::string_view text = {});

void read_topology_conf(std::string_view text, Draft& draft);
void read_topology_yaml(std::string_view text, Draft& draft);

std::vector<NcclTable> read_nccl_log(std::string_view text, const ImportOptions& options, Draft& draft);
std::vector<LoggedSteps> read_training_log(std::string_view text, Draft& draft);

/// A log's line without colours, or the tags that launchers put before it.
std::string log_message(std::string_view line);

/// Writes out Megatron's patterns, where `x*n` repeats a letter or a bracket: `Et*3|(t|)*2L` is
/// "Ettt|t|t|L", and `[0]*1+[1]*2` is "011". None if it is malformed, or longer than any model.
std::optional<std::string> expand_repetition(std::string_view pattern);

}  // namespace clustersim
