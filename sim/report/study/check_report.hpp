#pragma once

#include <string>

#include "sim/report/page.hpp"
#include "sim/study/check/check.hpp"

namespace clustersim {

Page check_page(const CheckReport& report);
/// For a pull request. It starts with a fixed comment, by which a bot finds the one to update.
std::string check_markdown(const CheckReport& report);
std::string check_json(const CheckReport& report);
std::string check_junit(const CheckReport& report);

}  // namespace clustersim
