#pragma once

#include <string>

#include "sim/report/page.hpp"
#include "sim/study/sweep/sweep.hpp"

namespace clustersim {

Page sweep_page(const Sweep& sweep);
std::string sweep_json(const Sweep& sweep);
std::string sweep_csv(const Sweep& sweep);

}  // namespace clustersim
