#include "sim/study/runner/saving.hpp"

#include <algorithm>
#include <cmath>

#include "sim/study/runner/measure.hpp"

namespace clustersim {

Saving saving_of(const Trial& original, const Trial& changed) {
  const Headline& before = original.headline;
  const Headline& after = changed.headline;
  const bool fixed_time = original.scenario->job->target.duration && before.steps > 0 && after.steps > 0;
  const double work = fixed_time ? after.steps / before.steps : 1;
  const auto paid = [](const Trial& trial) {
    const ClusterSpec& cluster = trial.scenario->cluster;
    return trial.headline.wall_time.si * (cluster.nodes + cluster.spares) * cluster.node.gpus;
  };
  const auto share_saved = [&](double was, double is) { return was > 0 ? 1 - is / (was * work) : 0; };
  Saving saving{.time = before.wall_time * work - after.wall_time,
                .time_share = share_saved(before.wall_time.si, after.wall_time.si),
                .share = share_saved(paid(original), paid(changed))};
  if (before.cost && after.cost) saving.dollars = *before.cost * work - *after.cost;
  if (saving.dollars && before.cost->si > 0) saving.share = share_saved(before.cost->si, after.cost->si);
  const double doubt = resolution(before, after);
  saving.too_close_to_call =
      std::max(relative_gap(1, 1 - saving.share), relative_gap(1, 1 - saving.time_share)) < doubt;
  return saving;
}

}  // namespace clustersim
