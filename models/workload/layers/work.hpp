#pragma once

#include <vector>

#include "models/compute/kernels.hpp"
#include "models/network/collective.hpp"

namespace clustersim {

/// Whom a rank talks to. Of the `holders` of the same parameters, the `shards` split one copy of their state,
/// and the `copies` hold the same part of it.
enum class Peers {
  tensor,
  context,
  expert,
  holders,
  shards,
  copies,
  expert_holders,
  expert_shards,
  expert_copies,
  tied_embedding,
  next_stage,
  previous_stage,
  to_host,
  from_host,
  mirror_stage,  // Under DualPipe, the one that holds the same layers.
};

constexpr bool is_within_layer(Peers peers) { return peers <= Peers::expert; }
constexpr bool is_send(Peers peers) { return peers == Peers::next_stage || peers == Peers::previous_stage; }
constexpr bool is_with_host(Peers peers) { return peers == Peers::to_host || peers == Peers::from_host; }

/// `repeat` like calls. `size` is nccl-tests' size column.
struct Exchange {
  Peers peers = Peers::tensor;
  CollectiveOp op = CollectiveOp::all_reduce;
  Bytes size;
  int repeat = 1;
  Fanout fanout;
  double multiprocessors = 0;  // The share that it takes from kernels beside it; 0 for NCCL's usual.

  auto operator<=>(const Exchange&) const = default;
};

/// Kernels, and traffic that either runs beside them or follows them.
struct Segment {
  Kernels kernels;
  std::vector<Exchange> traffic;
  bool overlapped = false;
  bool recomputed = false;
  Seconds waiting;         // What the slowest of a group takes longer.
  bool ends_turn = false;  // Its traffic can run beside a paired pass, so nothing merges across it.
};

/// Segments that run one after another. Like ones are merged.
class Work {
 public:
  void add(const Segment& segment, int times = 1);
  void add(const Work& other, int times = 1);
  void add(const Kernels& kernels) { add(Segment{kernels}); }
  void add_recomputed(const Work& forward);

  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }
  [[nodiscard]] Kernels kernels() const;
  [[nodiscard]] int calls(Peers peers) const;

 private:
  std::vector<Segment> segments_;
  std::ptrdiff_t turn_start_ = 0;
};

/// What makes the slowest ranks late in a step.
struct Lateness {
  Seconds gpu_speeds;
  Seconds documents;
  Seconds routing;
  Seconds host_pauses;

  [[nodiscard]] Seconds total() const { return gpu_speeds + documents + routing + host_pauses; }
};

/// One micro-batch through a layer, the embedding or the head, on one GPU.
struct PartWork {
  Work forward;
  Work backward;        // With what it recomputes.
  Work weights;         // The weights' gradients, where a zero-bubble schedule puts them off.
  Work whole_backward;  // Both, for DualPipe, which puts only some off.
};

}  // namespace clustersim
