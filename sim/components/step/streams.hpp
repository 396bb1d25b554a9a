#pragma once

#include <array>
#include <optional>
#include <vector>

#include "sim/components/fabric/fabric.hpp"
#include "sim/components/step/program.hpp"
#include "sim/components/step/rank_classes.hpp"

namespace clustersim {

class StepRecorder;

/// The communication streams of every class of ranks. A collective starts on the fabric once it is first in
/// the stream of each class that takes part.
class Streams {
 public:
  struct State {
    int posted = 0;  // In this step.
    int finished = 0;
    Ticks last_posted_at{};  // Of the last that finished.
  };

  /// Declares the programs' traffic and seals the fabric. `changed` is called with a class whenever one of
  /// its collectives starts or ends, and for a pipeline send with the receiver too.
  Streams(Engine& engine, Fabric& fabric, const RankClasses& ranks, const std::vector<Program>& programs,
          Callback changed);

  void report_to(StepRecorder& recorder) { recorder_ = &recorder; }
  void begin_step();
  void post(int rank, const Op& op);
  [[nodiscard]] const State& state(int rank, Stream stream) const { return queue(rank, stream).state; }
  /// Whether one of the class's collectives is on the GPU.
  [[nodiscard]] bool in_collective(int rank) const { return collectives_[rank] > 0; }
  /// How much longer its kernels take beside them, where one of NCCL's adds `usual`.
  [[nodiscard]] double drag(int rank, double usual) const;
  /// How long, in all, the first post of a stream has waited for other classes to join it.
  [[nodiscard]] Ticks held_up(int rank, Stream stream) const;
  [[nodiscard]] bool idle() const { return unfinished_ == 0; }
  /// Whether the class's layers wait for no other class, and share links only with its own collectives.
  [[nodiscard]] bool has_layers_to_itself(int rank) const;
  /// Counts a post's traffic on the links, without running it.
  void count_finished(int rank, const Op& op) { fabric_.count_finished(routes_[rank][op.count].transfer); }

 private:
  struct Route {
    int channel = 0;
    TransferId transfer = 0;
  };
  struct Posted {
    Route route;
    Ticks at;
    Seconds delay;
    double drag = 0;
  };
  struct Queue {
    State state;
    std::vector<Posted> posts;  // Those from `head` on are unfinished.
    std::size_t head = 0;
    bool under_way = false;
    Ticks held{};
    std::optional<Ticks> held_since;
  };
  struct Meeting {
    std::vector<int> classes;
    Peers peers = Peers::tensor;
    std::size_t arrived = 0;
    Stream stream = Stream::layer;
    TransferId transfer = 0;
  };

  void declare(const RankClasses& ranks, Peers peers, const std::vector<Program>& programs);
  [[nodiscard]] const Queue& queue(int rank, Stream stream) const {
    return queues_[rank][static_cast<std::size_t>(stream)];
  }
  Queue& queue(int rank, Stream stream) { return queues_[rank][static_cast<std::size_t>(stream)]; }
  void arrive(int rank, Stream stream);
  void start(std::uint32_t channel);
  void finish(std::uint32_t channel);
  void notify(int rank) const { changed_.function(changed_.object, rank); }

  Engine& engine_;
  Fabric& fabric_;
  const std::vector<RankClass>& classes_;
  Callback changed_;
  std::vector<std::vector<Route>> routes_;  // By class and traffic.
  std::vector<Meeting> channels_;
  std::vector<int> meeting_of_;  // By the fabric's channel.
  std::vector<std::array<Queue, stream_count>> queues_;
  std::vector<int> collectives_;
  long unfinished_ = 0;
  StepRecorder* recorder_ = nullptr;
};

}  // namespace clustersim
