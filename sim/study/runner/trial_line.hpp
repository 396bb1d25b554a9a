#pragma once

#include <string>

#include "sim/study/runner/study_runner.hpp"

namespace clustersim {

/// Simulates a trial's scenario. The line, which only this build need read, can be kept on disk or sent to
/// another machine.
std::string trial_line(const StudyRunner& runner, const Trial& trial);
void fill_trial(Trial& trial, const std::string& line);
/// `result` is its JSON, on one line.
void fill_trial(Trial& trial, Headline headline, std::string result);

}  // namespace clustersim
