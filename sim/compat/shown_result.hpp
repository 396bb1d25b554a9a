#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/report/html/panels.hpp"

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

  [[nodiscard]] const std::string& prefix() const { return prefix_; }

 private:
  Figures figures_;
  std::string prefix_;
};

Html headline_tiles(const Scenario& scenario, const ShownResult& result);
Html waterfall_panel(const ShownResult& result);
Html bill_panel(const ShownResult& result, const std::vector<Fact>& facts = {});
Html assumptions_panel(const ShownResult& result);

}  // namespace clustersim
