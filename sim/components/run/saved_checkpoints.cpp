#include "sim/components/run/saved_checkpoints.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/units/readable.hpp"

namespace clustersim {

SavedCheckpoints::SavedCheckpoints(StorageSystem& storage, const std::string& tier, Bytes footprint,
                                   double keep)
    : storage_(&storage), name_(tier), tier_(storage.tier(tier)), footprint_(footprint), keep_(keep) {}

void SavedCheckpoints::open() {
  open_ = storage_->reserve(tier_, footprint_);
  if (open_) return;
  const std::string fix =
      kept_ >= 2
          ? fmt::format(
                ", or set job.checkpoint.keep to {:.0f} or less (one more is held while it is written)",
                kept_ - 1)
          : ", since a checkpoint is pruned only once the next is complete";
  throw Infeasible(
      "storage.{} is full on day {:.0f} ({} into the run): it holds {} checkpoint{} of {}, and "
      "the next does not "
      "fit in the {} left. Raise its capacity{}",
      name_, std::floor(storage_->now() / days(1)) + 1, readable(storage_->now()), with_commas(kept_),
      kept_ == 1 ? "" : "s", readable(footprint_), readable(storage_->free_space(tier_)),
      kept_ > 0 ? fix : "");
}

void SavedCheckpoints::commit(const Progress& progress) {
  open_ = false;
  newest_ = progress;
  if (kept_ < keep_) {
    ++kept_;
  } else {
    storage_->release(tier_, footprint_);
  }
}

void SavedCheckpoints::abandon() {
  if (open_) storage_->release(tier_, footprint_);
  open_ = false;
}

void SavedCheckpoints::lose_all() {
  storage_->release(tier_, footprint_ * kept_);
  kept_ = 0;
  newest_.reset();
}

double SavedCheckpoints::repeatable(double kept_before) const {
  if (kept_ == kept_before) return unlimited;
  const double room = footprint_ > Bytes{} ? storage_->free_space(tier_) / footprint_ : unlimited;
  return std::min(keep_ - kept_, std::floor(room));
}

void SavedCheckpoints::repeat(double kept_before, const Progress& from, const Progress& to, double times) {
  kept_ += (kept_ - kept_before) * times;
  newest_->repeat(from, to, times);
}

}  // namespace clustersim
