#pragma once

#include <span>
#include <vector>

#include "sim/engine/engine.hpp"

namespace clustersim {

/// The flows of ranks that are not simulated, and that send whenever a rank that is does. They take their
/// equal share of each link from the activities on it, and hold none of them up elsewhere.
class Followers {
 public:
  explicit Followers(Engine& engine) : engine_(engine) {}

  /// Before anything runs.
  void watch(ResourceId resource);
  /// `change` is 1 as an activity starts with these followers, and -1 as it ends.
  void note(std::span<const Use> activity, std::span<const Use> followers, int change);

 private:
  struct Weight {
    double sum = 0;
    int count = 0;

    void add(double weight, int change) {
      count += change;
      sum = count == 0 ? 0 : sum + weight * change;
    }
  };
  struct Link {
    double capacity = 0;  // Zero for one that no follower crosses.
    Weight activities;
    Weight followers;
  };

  void share(ResourceId resource);

  Engine& engine_;
  std::vector<Link> links_;
};

}  // namespace clustersim
