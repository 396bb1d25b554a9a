#pragma once

#include <string>

#include "sim/report/page.hpp"
#include "sim/study/compare/compare.hpp"

namespace clustersim {

Page compare_page(const Comparison& comparison);
std::string compare_json(const Comparison& comparison);
std::string compare_csv(const Comparison& comparison);

}  // namespace clustersim
