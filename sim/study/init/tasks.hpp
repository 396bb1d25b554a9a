#pragma once

#include <array>
#include <string_view>

#include "sim/import/draft.hpp"
#include "sim/study/runner/tasks.hpp"

namespace clustersim {

enum class TrainingTask { pre_train, fine_tune, rl };
constexpr std::array<std::string_view, 3> names_of(TrainingTask) { return {"pre-train", "fine-tune", "rl"}; }

// The usual work of each task, for whatever the command line left out.
void assume_fine_tuning(bool with_adapter, Draft& draft);
void assume_rl(Draft& draft);

/// As starting_scenario() in its own header, which is for pre-training.
std::string starting_scenario(TrainingTask task, const std::vector<std::string>& sets,
                              std::optional<int> gpus, const std::string& schema, const InputFiles& files,
                              const TaskProgress& progress = {});

}  // namespace clustersim
