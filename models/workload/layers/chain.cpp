#include "models/workload/layers/chain.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

namespace clustersim {

namespace {

using Role = Operation::Role;

// Merged, attention comes first, then each block's traffic, and last the kernels that hide nothing.
constexpr int first_place = -2;
constexpr int last_place = std::numeric_limits<int>::max();

bool needs(const Operation& operation, std::size_t index) { return (operation.needs >> index & 1) != 0; }

/// The exchange that an operation's kernels can run beside, or else the operation itself.
std::size_t exchange_beside(const std::vector<Operation>& operations, std::size_t index) {
  const Operation& operation = operations[index];
  for (std::size_t other = 0; other < operations.size(); ++other) {
    const Role role = operations[other].role;
    if (operation.role == Role::scores && role == Role::ring && needs(operation, other)) return other;
    if (operation.role != Role::matmul) continue;
    if (role == Role::gather ? needs(operation, other)
                             : role == Role::scatter && needs(operations[other], index))
      return other;
  }
  return index;
}

class ChainWriter {
 public:
  /// The pass runs `share_of(index)` of each operation.
  ChainWriter(const Part& part, const ComputeConstants& constants, auto share_of)
      : operations_(part.operations),
        layout_(part.layout),
        job_(layout_.job),
        steps_(operations_.size()),
        // With tensor overlap a matmul is cut into a piece for each rank, and all but one run beside its
        // traffic.
        tensor_share_(job_.parallelism.tensor_overlap
                          ? constants.tensor_overlap_share * (1 - 1.0 / layout_.tensor)
                          : 0),
        ring_share_(job_.stack.overlap_context ? 1 - 1.0 / layout_.context : 0) {
    chain_.segments.reserve(2 * operations_.size());
    chain_.places.reserve(2 * operations_.size());
    int blocks = 0;
    for (std::size_t index = 0; index < operations_.size(); ++index) {
      const Operation& operation = operations_[index];
      const double share = share_of(index);
      if (operation.role == Role::gather) ++blocks;
      steps_[index].runs = share > 0;
      steps_[index].place = 3 * blocks;
      steps_[exchange_beside(operations_, index)].kernels +=
          {operation.kernels.forward * share, operation.kernels.backward, operation.kernels.weights};
    }
  }

  Chain forward() && {
    for (std::size_t index = 0; index < operations_.size(); ++index) {
      const Operation& operation = operations_[index];
      const Step& step = steps_[index];
      place_ = place_of(operation.role, step.place);
      const auto traffic = step.runs ? operation.forward : std::nullopt;
      if (operation.role == Role::dispatch) {
        dispatch(traffic);
      } else {
        add(operation.role, step.kernels.forward, traffic, operation.role != Role::scatter);
      }
      if (step.runs) wait(operation.kernels.forward.time * operation.excess);
    }
    return std::move(chain_);
  }

  Chain backward(bool puts_off) && {
    for (std::size_t index = operations_.size(); index-- > 0;) {
      const Operation& operation = operations_[index];
      if (!steps_[index].runs) continue;
      place_ = place_of(operation.role, steps_[index].place);
      const Operator& kernels = steps_[index].kernels;
      const Kernels weights = puts_off ? Kernels{} : kernels.weights;
      const bool feeds_matmuls = operation.role == Role::gather && kernels.backward.time > Seconds{};
      if (operation.role == Role::dispatch) {
        dispatch(operation.backward);
      } else if (feeds_matmuls && job_.stack.overlap_input_gradients && !puts_off) {
        // The input is gathered again beside its gradient, which is scattered beside that of the weights.
        beside(kernels.backward, operation.forward, 1);
        beside(weights, operation.backward, 1);
      } else {
        add(operation.role, kernels.backward, operation.backward, operation.role != Role::gather);
        beside(weights, {}, 0);
      }
      // Linear layers that share an input all-reduce its gradient apart.
      if (feeds_matmuls && !job_.stack.merged_projections && !job_.parallelism.sequence_parallel)
        beside({}, operation.backward, 0);
      wait((operation.kernels.backward + operation.kernels.weights).time * operation.excess);
    }
    return std::move(chain_);
  }

 private:
  struct Step {
    Operator kernels;  // Of an exchange, those beside it.
    bool runs = false;
    int place = 0;
  };

  [[nodiscard]] int place_of(Role role, int block) const {
    if (role == Role::ring) return first_place;
    if (role == Role::scores) return first_place + 1;
    if (role <= Role::scores) return last_place;
    return block + (role == Role::exchange ? 1 : 0) + (role == Role::dispatch ? 2 : 0);
  }

  void push(Segment segment) {
    chain_.segments.push_back(std::move(segment));
    chain_.places.push_back(place_);
  }

  void dispatch(const std::optional<Exchange>& traffic) {
    if (traffic) push({.traffic = {*traffic}, .ends_turn = layout_.pairs_passes()});
  }

  void wait(Seconds time) {
    if (time > Seconds{}) push({.waiting = time});
  }

  /// `share` of the kernels run beside the traffic, and the rest after it.
  void beside(const Kernels& kernels, const std::optional<Exchange>& traffic, double share) {
    if (traffic) push({kernels * share, {*traffic}, share > 0 && kernels.time > Seconds{}});
    push({kernels * (traffic ? 1 - share : 1)});
  }

  void add(Role role, const Kernels& kernels, const std::optional<Exchange>& traffic, bool traffic_first) {
    beside(kernels, traffic, role == Role::ring ? ring_share_ : tensor_share_);
    if (traffic && !traffic_first) std::iter_swap(chain_.segments.rbegin(), chain_.segments.rbegin() + 1);
  }

  const std::vector<Operation>& operations_;
  const Layout& layout_;
  const JobSpec& job_;
  std::vector<Step> steps_;
  double tensor_share_;
  double ring_share_;
  Chain chain_;
  int place_ = 0;
};

ChainWriter whole_pass(const Part& part, const ComputeConstants& constants) {
  return {part, constants, [&](std::size_t index) { return part.operations[index].only_redone ? 0 : 1; }};
}

}  // namespace

Work Chain::merged() const {
  std::vector<std::size_t> order(segments.size());
  std::iota(order.begin(), order.end(), 0);
  if (std::ranges::none_of(segments, &Segment::ends_turn))
    std::ranges::sort(order, {}, [&](std::size_t index) { return std::pair(places[index], index); });
  Work work;
  for (const std::size_t index : order) work.add(segments[index]);
  return work;
}

Chain forward_chain(const Part& part, const ComputeConstants& constants) {
  return whole_pass(part, constants).forward();
}
Chain backward_chain(const Part& part, const ComputeConstants& constants, bool without_weights) {
  return whole_pass(part, constants).backward(without_weights);
}

std::span<const Module> recomputed_modules(const JobSpec& job) {
  static constexpr std::array usual{Module::core_attn};
  if (!job.recompute_modules.empty()) return job.recompute_modules;
  return std::span(usual).first(job.stack.selective_recompute == SelectiveRecompute::attention ? 1 : 0);
}

Chain recomputed_chain(const Part& part, const ComputeConstants& constants) {
  const JobSpec& job = part.layout.job;
  if (job.recompute == Recompute::none) return {};
  const auto share_of = [&](std::size_t index) -> double {
    const Operation& operation = part.operations[index];
    if (job.recompute == Recompute::selective) {
      const std::span<const Module> modules = recomputed_modules(job);
      if (modules.empty()) return operation.redone;
      return operation.is_in(modules) && !operation.only_redone ? 1 : 0;
    }
    // PyTorch stops recomputing once it has the last matmul's input.
    const std::size_t exchange = exchange_beside(part.operations, index);
    const bool last =
        part.operations[exchange].role == Role::scatter && needs(part.operations.back(), exchange);
    return operation.only_redone || (last && job.stack.recompute_stops_early) ? 0 : 1;
  };
  Chain chain = ChainWriter(part, constants, share_of).forward();
  for (Segment& segment : chain.segments) segment.recomputed = true;
  return chain;
}

}  // namespace clustersim
