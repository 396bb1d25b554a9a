#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/units/quantity_text.hpp"
#include "sim/engine/options.hpp"
#include "sim/study/runner/tasks.hpp"
#include "sim/study/runner/trial.hpp"

namespace clustersim {

/// A numeric input that a study turns up or down.
struct NumericInput {
  std::string tier;                      // Empty outside `storage`.
  std::string field;                     // Inside the tier, or else a whole path.
  double value = 0;                      // In base units.
  const Dimension* dimension = nullptr;  // Null for a plain number.
  bool whole = false;

  template <class Tag>
  static NumericInput of(const std::string& tier, const std::string& field, Quantity<Tag> value) {
    return {tier, field, value.si, &dimension_of(value)};
  }

  [[nodiscard]] std::string path() const;
  /// As a scenario would hold `factor` times the value.
  [[nodiscard]] std::string text(double factor = 1) const;
  [[nodiscard]] std::string set(double factor) const;
};

/// The `--set` of a field of a tier, whatever the tier's name holds. `value` is as `--set` takes it.
std::string tier_set(const std::string& tier, const std::string& field, const std::string& value);
/// As a JSON string.
std::string json_string(const std::string& text);

/// The tiers that samples come through: the loader's, and those behind its caches.
std::vector<std::string> data_tiers(const Scenario& scenario);
/// The one that takes checkpoints, and the one that they drain to.
std::vector<std::string> checkpoint_tiers(const Scenario& scenario);

/// The limits that a tier states on its reads, or on its writes.
std::vector<NumericInput> tier_limits(const Scenario& scenario, const std::string& tier, bool writes);
/// Every input that is a measurement, a quote or a guess, and not a choice.
std::vector<NumericInput> uncertain_inputs(const Scenario& scenario);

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
/// Settings of the training software, each alone. The job is a transformer.
std::vector<Lever> software_levers(const Scenario& scenario);
/// For a job that generates: its engine's limits, its trainer's software, and its layouts.
std::vector<Lever> generation_levers(const Trial& design, const Options& options,
                                     const TaskProgress& progress);
/// What the design might do without.
std::vector<Lever> cuts(const Scenario& scenario);

/// Whether these causes together take enough of the run to be worth a change.
bool stalls_on(const Trial& design, std::initializer_list<Cause> causes);

// Changes that `audit` also prices.
Change non_blocking_fabric();

/// For the connections between sites: what one keeps in flight, and what would fill its share of their link.
struct SiteWindow {
  Bytes found;
  Bytes needed;
  Change remedy;
};
SiteWindow site_window(const Scenario& scenario);
/// A co-located cache on the nodes' drives, in front of the data's tier.
Change add_cache(const Scenario& scenario);
/// Checkpoints go to the nodes' drives, and drain to where they go now.
Change stage_checkpoints(const Scenario& scenario);

}  // namespace clustersim
