#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sim/api/api.hpp"
#include "sim/study/calibrate/campaigns.hpp"

namespace clustersim::api {

using ScenarioMaker = std::function<Scenario(const JobFlags&)>;

bool is_campaign_table(const std::string& text);
/// A CSV file of finished runs, each with its `gpu_hours` and the flags of `init` that describe it. A row
/// with `described` flags gives two campaigns: without them and with them. Throws InputError.
std::vector<Campaign> parse_campaigns(const std::string& text, const std::string& path,
                                      const ScenarioMaker& make_scenario);

}  // namespace clustersim::api
