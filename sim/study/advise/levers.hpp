#pragma once

#include <string>
#include <vector>

#include "sim/study/advise/numeric_inputs.hpp"

namespace clustersim {

struct Change {
  std::string summary;
  Sets sets;
};

/// One thing that could be changed, and the steps to try, the smallest first.
struct Lever {
  enum class Kind {
    setting,     // Free, or on the invoice: the best step is taken.
    purchase,    // Hardware that the scenario has no price for: the least step that gets nearly all the gain.
    cut,         // The deepest step that hardly slows the run.
    priced_cut,  // The same for something on the invoice.
  };
  Kind kind = Kind::setting;
  std::vector<Change> steps;

  [[nodiscard]] bool unpriced() const { return kind == Kind::purchase || kind == Kind::cut; }
};

/// Steps that scale some inputs together.
Lever scaling(Lever::Kind kind, const std::string& summary, const std::vector<NumericInput>& inputs,
              const std::vector<double>& factors);

/// Those that address a stall that the design has.
std::vector<Lever> network_levers(const Trial& design);
std::vector<Lever> power_levers(const Scenario& scenario);
std::vector<Lever> data_levers(const Trial& design);
std::vector<Lever> resilience_levers(const Trial& design);
/// What the design might do without.
std::vector<Lever> cuts(const Scenario& scenario);

/// Whether these causes together take enough of the run to be worth a change.
bool stalls_on(const Trial& design, std::initializer_list<Cause> causes);

// Changes that `audit` also prices.
Change non_blocking_fabric();
/// A co-located cache on the nodes' drives, in front of the data's tier.
Change add_cache(const Scenario& scenario);
/// Checkpoints go to the nodes' drives, and drain to where they go now.
Change stage_checkpoints(const Scenario& scenario);

}  // namespace clustersim
