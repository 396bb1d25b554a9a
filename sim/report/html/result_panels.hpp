#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/engine/options.hpp"
#include "sim/report/html/charts.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/study/runner/result_paths.hpp"

// The parts of a page that need only a result's JSON, so that the studies can show them too.

namespace clustersim {

/// A result, and where it stands in the command's JSON.
class ShownResult {
 public:
  explicit ShownResult(const std::string& json, std::string prefix = "")
      : figures_(json), prefix_(std::move(prefix)) {}

  [[nodiscard]] const Figures& figures() const { return figures_; }
  [[nodiscard]] std::optional<double> number(const std::string& path) const { return figures_.number(path); }
  /// The number for people, marked with its path. A dash where there is none.
  [[nodiscard]] Html figure(const std::string& path, ChartUnit unit) const;

 private:
  Figures figures_;
  std::string prefix_;
};

Html tile(const Html& label, const Html& value, const std::vector<Html>& lines);
/// Time, cost, MFU and the step, each with what is uncertain about it.
Html headline_tiles(const Scenario& scenario, const ShownResult& result);
/// From the GPUs' peak to what they deliver, with the price of each loss.
Html waterfall_panel(const ShownResult& result);
Html bill_panel(const ShownResult& result, const std::vector<Fact>& facts = {});
Html assumptions_panel(const ShownResult& result);
/// The resolved scenario, behind its name.
Html folded_scenario(const std::string& name, const Scenario& scenario);
Html reproduce_panel(const Options& options, const Html& scenarios);

}  // namespace clustersim
