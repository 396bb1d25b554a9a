#include <set>

#include <fmt/format.h>

#include "models/units/errors.hpp"
#include "sim/study/sweep/sweep.hpp"

namespace clustersim {

std::size_t SweepPlan::count_points() const {
  std::size_t count = 1;
  std::set<std::string> paths;
  const Axis* leader = &axes.front();
  for (const Axis& axis : axes) {
    const std::size_t values = axis.values.size();
    if (!paths.insert(axis.path).second)
      throw InputError("--vary", "{} is varied twice; give its values in one list", axis.path);
    if (axis.follows && values != leader->values.size()) {
      throw InputError("--vary",
                       "{} has {} values and {} has {}; fields joined by & need the same number of values",
                       axis.path, values, leader->path, leader->values.size());
    }
    leader = &axis;
    if (axis.follows) continue;
    if (count > 0 && values > most_points / count)
      throw InputError("--vary", "makes over {} points, the limit; use fewer values", most_points);
    count *= values;
  }
  return count;
}

std::size_t SweepPlan::place_on(std::size_t axis, std::size_t point) const {
  for (std::size_t later = axis + 1; later < axes.size(); ++later) {
    if (!axes[later].follows) point /= axes[later].values.size();
  }
  return point % axes[axis].values.size();
}

Sets SweepPlan::sets_of(std::size_t point) const {
  Sets sets;
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    sets.push_back(fmt::format("{}={}", axes[axis].path, axes[axis].values[place_on(axis, point)]));
  return sets;
}

std::vector<Sets> SweepPlan::points() const {
  std::vector<Sets> all(count_points());
  for (std::size_t point = 0; point < all.size(); ++point) all[point] = sets_of(point);
  return all;
}

}  // namespace clustersim
