#pragma once

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

#include "sim/components/step/streams.hpp"
#include "sim/metrics/step_timing.hpp"

namespace clustersim {

/// Runs each class of ranks through its program, and books where its time goes.
class Gpus {
 public:
  Gpus(Engine& engine, Fabric& fabric, const RankClasses& ranks, const std::vector<Program>& programs,
       const ComputeConstants& constants);
  Gpus(const Gpus&) = delete;

  void report_to(StepRecorder& recorder);
  /// From here on, layer work that nothing else can disturb is run once, and then repeated in one event.
  void skip_repeats();
  /// Runs the engine through one step, following the programs' sequence of that number.
  StepTiming step(std::size_t sequence);
  /// For each class, the time that it spent in the last step on other things than waiting for other classes.
  [[nodiscard]] std::vector<Seconds> busy_times() const;

 private:
  /// Consecutive ops of layer work, as they ran with the class's collectives idle before and after them.
  struct Repeat {
    std::size_t ops = 0;
    Ticks time{};
    Breakdown booked;
  };
  using Repeats = std::unordered_map<const Op*, Repeat>;  // By their first op.
  struct Gpu {
    const Program* program = nullptr;
    const std::vector<int>* sequence = nullptr;
    std::size_t block = 0;
    std::size_t op = 0;
    Ticks block_start{};
    Ticks op_start{};
    bool begun = false;  // The op at hand.
    EventId timer;
    Seconds left;  // Of the kernels at hand, undisturbed, as of `paced_at`.
    Ticks paced_at{};
    double stretch = 1;     // Of those, by the traffic beside them.
    Ticks held_before{};    // What the op's stream had been held up for at its start.
    Ticks dispatch_held{};  // The same for dispatches, at the end of the last wait for one.
    /// Kernels' slowdown since the state stream was last idle.
    Seconds behind_backlog;
    Seconds starved;  // Of that, where the stream then kept the GPU waiting.
    Seconds host_wait;
    Seconds imbalance_before;  // The block at hand.
    Seconds within_host_time;  // Of the imbalance.
    Seconds held_by_state;     // Of the imbalance.
    bool released = false;     // From the barrier at hand.
    std::array<int, stream_count> received{};
    Breakdown booked;
    const Op* measuring = nullptr;  // The first op of a repeat that is being run for the first time.
    Repeat at_its_start;

    [[nodiscard]] const Op* current() const;
  };

  void advance(std::uint32_t rank);
  void on_traffic(std::uint32_t rank);
  bool repeat(int rank, const Op& op);
  void begin(int rank, const Op& op);
  [[nodiscard]] bool over(int rank, const Op& op) const;
  void book(int rank, const Op& op);
  void pace(int rank);
  [[nodiscard]] double stretch_of(int rank) const {
    return 1 + (streams_.in_collective(rank) ? streams_.drag(rank, usual_drag_) : 0);
  }
  [[nodiscard]] bool is_idle(int rank, Stream stream) const;
  void release_barrier();
  void pass_barrier(std::uint32_t rank);
  [[nodiscard]] const Streams::State& sender_of(int rank, Stream stream) const;

  Engine& engine_;
  const std::vector<RankClass>& classes_;
  double usual_drag_;
  const std::vector<Program>& programs_;
  std::vector<Gpu> gpus_;
  Streams streams_;
  std::vector<std::optional<Repeats>> repeats_;  // By class, where it may skip them.
  std::size_t at_barrier_ = 0;
  Ticks last_arrival_{};
  StepRecorder* recorder_ = nullptr;
};

}  // namespace clustersim
