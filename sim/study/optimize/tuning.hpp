#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "sim/study/optimize/layout_search.hpp"

namespace clustersim {

/// The techniques that a search may give a layout: those that the job's software has on its GPUs, in the
/// combinations that Megatron-Core launches.
class Tuning {
 public:
  /// Both must outlive it.
  Tuning(const Scenario& scenario, const LayoutSpace& space);

  /// With the dispatcher and the graphs of the vendors' recipes, and without what its recompute makes moot.
  [[nodiscard]] LayoutChoice usual(LayoutChoice family) const;
  /// The same with its dispatch overlapped, where that is new and can launch.
  [[nodiscard]] std::optional<LayoutChoice> overlapped(LayoutChoice family) const;
  /// For a family that recomputes nothing: with its cheap modules, or some of its layers, recomputed.
  [[nodiscard]] std::vector<LayoutChoice> partly_recomputed(const LayoutChoice& family) const;
  [[nodiscard]] bool allows(const LayoutChoice& member) const;
  /// Whether trimmed() might change it.
  [[nodiscard]] bool can_trim(const LayoutChoice& choice) const;
  /// With no more layers or modules recomputed than it takes to fit.
  [[nodiscard]] LayoutChoice trimmed(LayoutChoice choice,
                                     const std::function<bool(const LayoutChoice&)>& fits) const;
  /// With each other value of one of the stack's settings.
  [[nodiscard]] std::vector<LayoutChoice> varied(const LayoutChoice& choice, LayoutField setting) const;

 private:
  [[nodiscard]] bool is_free(LayoutField field) const;
  [[nodiscard]] int layers_of_a_rank(const LayoutChoice& choice) const;

  const JobSpec& job_;
  const LayoutSpace& space_;
  Techniques own_;
  std::vector<Dispatcher> dispatchers_;  // The usual one first.
  std::vector<Module> cheap_modules_;    // The dearest first.
  bool has_overlap_ = false;
  bool has_layer_graphs_ = false;
};

}  // namespace clustersim
