#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "sim/components/fabric/fabric.hpp"
#include "sim/components/step/program.hpp"
#include "sim/components/step/rank_classes.hpp"
#include "sim/metrics/recording.hpp"
#include "sim/metrics/sliced_totals.hpp"

namespace clustersim {

/// Notes what some classes of ranks, their streams and the links do in an engine's first step.
class StepRecorder {
 public:
  /// The fabric must be sealed.
  StepRecorder(const Engine& engine, const Fabric& fabric, const RankClasses& ranks,
               const std::vector<Program>& programs);

  /// All the classes, or where they are too many, some that are spread evenly over the stages.
  static std::vector<int> followed(const RankClasses& ranks);

  /// `booked` is all of the class's time so far, and `place` counts the blocks that it has run.
  void op_ended(int rank, std::size_t place, const Op& op, const Breakdown& booked);
  /// The latest `amount` of the class's slowdown, imbalance or bubble turns out to have another cause.
  void rebook(int rank, Cause from, Cause to, Seconds amount);
  void transfer_began(std::span<const int> ranks, Stream stream);
  void transfer_ended(std::span<const int> ranks, Stream stream);

  /// Once the step is over. The schedule says which passes the blocks were.
  StepRecording finish(const ParallelismSpec& parallelism, int micro_batches, bool pairs = false);

 private:
  struct Follower {
    RankTrack track;
    Breakdown booked;
    Seconds until;
    std::array<std::deque<int>, stream_count> posted;  // Numbers in the program's traffic.
    std::array<Seconds, stream_count> began;
  };

  Follower* follower_of(int rank);
  void read_meters();

  const Engine& engine_;
  const std::vector<Program>& programs_;
  std::vector<int> follower_of_;  // By class; -1 for none.
  std::vector<Follower> followers_;
  std::size_t operations_ = 0;
  std::vector<LinkMeter> meters_;
  std::vector<double> busy_s_;  // By meter.
  SlicedTotals busy_totals_;
};

}  // namespace clustersim
