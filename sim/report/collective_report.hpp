#pragma once

#include <string>

#include "sim/report/terminal.hpp"
#include "sim/study/benchmark/collective.hpp"

namespace clustersim {

std::string collective_json(const CollectiveStudy& study);
std::string collective_csv(const CollectiveStudy& study);
/// The columns of nccl-tests, in its units.
std::string collective_text(const CollectiveStudy& study, Terminal terminal);

}  // namespace clustersim
