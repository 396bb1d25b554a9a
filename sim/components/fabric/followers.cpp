#include "sim/components/fabric/followers.hpp"

namespace clustersim {

void Followers::watch(ResourceId resource) {
  if (resource >= links_.size()) links_.resize(resource + 1);
  links_[resource].capacity = engine_.capacity(resource);
}

void Followers::note(std::span<const Use> activity, std::span<const Use> followers, int change) {
  if (links_.empty()) return;
  for (const auto [resource, weight] : followers) {
    links_[resource].followers.add(weight, change);
    share(resource);
  }
  for (const auto [resource, weight] : activity) {
    if (resource >= links_.size() || links_[resource].capacity == 0) continue;
    links_[resource].activities.add(weight, change);
    share(resource);
  }
}

void Followers::share(ResourceId resource) {
  const Link& link = links_[resource];
  if (link.activities.count == 0) return;
  const double left = link.capacity * link.activities.sum / (link.activities.sum + link.followers.sum);
  if (left != engine_.capacity(resource)) engine_.set_capacity(resource, left);
}

}  // namespace clustersim
