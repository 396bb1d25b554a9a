#pragma once

#include <string>

#include "sim/report/page.hpp"
#include "sim/study/advise/advise.hpp"

namespace clustersim {

Page advise_page(const Advice& advice);
std::string advise_json(const Advice& advice);
std::string advise_csv(const Advice& advice);

}  // namespace clustersim
