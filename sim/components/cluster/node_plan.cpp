#include "sim/components/cluster/node_plan.hpp"

#include <algorithm>

#include "sim/components/cluster/scheduler.hpp"

namespace clustersim {
namespace {

double nanoseconds_in(Ticks span) { return static_cast<double>(span.count()); }

}  // namespace

NodePlan::NodePlan(Ticks now, int free, std::initializer_list<const std::map<Ticks, int>*> returns) {
  std::vector<Level> more;
  for (const auto* by_time : returns) {
    const std::ptrdiff_t sorted = std::ssize(more);
    for (const auto& [when, nodes] : *by_time)
      more.push_back({std::max(1.0, nanoseconds_in(when - now)), nodes});
    std::ranges::inplace_merge(more, more.begin() + sorted, {}, &Level::from);
  }
  levels_.push_back({0, free});
  for (const auto& [from, nodes] : more) {
    if (from > levels_.back().from) levels_.push_back({from, levels_.back().free});
    levels_.back().free += nodes;
  }
}

std::size_t NodePlan::first_lack(std::size_t first, int nodes, Ticks length) const {
  const double end = levels_[first].from + nanoseconds_in(length - on_time);
  for (std::size_t at = first; at < levels_.size() && (at == first || levels_[at].from < end); ++at) {
    if (levels_[at].free < nodes) return at;
  }
  return none;
}

bool NodePlan::reserve(int nodes, Ticks length) {
  std::size_t first = 0;
  for (std::size_t lack = first_lack(0, nodes, length); lack != none;
       lack = first_lack(first, nodes, length)) {
    first = lack + 1;
    if (first == levels_.size()) return false;
  }
  const double end = levels_[first].from + nanoseconds_in(std::max(length, on_time));
  auto last = levels_.begin() + static_cast<std::ptrdiff_t>(first) + 1;
  while (last != levels_.end() && last->from < end - nanoseconds_in(on_time)) ++last;
  if (last == levels_.end() || last->from > end) last = levels_.insert(last, {end, std::prev(last)->free});
  for (auto level = levels_.begin() + static_cast<std::ptrdiff_t>(first); level != last; ++level)
    level->free -= nodes;
  return first == 0;
}

}  // namespace clustersim
