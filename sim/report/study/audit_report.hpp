#pragma once

#include <string>

#include "sim/report/page.hpp"
#include "sim/study/audit/audit.hpp"

namespace clustersim {

Page audit_page(const Audit& audit);
std::string audit_json(const Audit& audit);
std::string audit_csv(const Audit& audit);
std::string audit_junit(const Audit& audit);

}  // namespace clustersim
