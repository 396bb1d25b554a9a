#pragma once

#include <string>

#include "sim/report/page.hpp"
#include "sim/study/optimize/optimize.hpp"

namespace clustersim {

Page optimize_page(const Optimum& optimum);
std::string optimize_json(const Optimum& optimum);
std::string optimize_csv(const Optimum& optimum);

}  // namespace clustersim
