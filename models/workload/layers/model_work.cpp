#include "models/workload/layers/model_work.hpp"

#include <cmath>
#include <utility>

#include "models/compute/kernels.hpp"
#include "models/workload/layers/chain.hpp"

namespace clustersim {

namespace {

PartWork merged_work(const Part& part, const ComputeConstants& constants) {
  PartWork work{forward_chain(part, constants).merged(), backward_chain(part, constants).merged()};
  if (part.layout.job.parallelism.schedule == Schedule::zero_bubble)
    work.weights.add(part.sum(&Operation::kernels).weights);
  return work;
}

}  // namespace

ModelWork::ModelWork(const Layout& layout, const KernelModel& kernels)
    : layout_(layout), kernels_(kernels), operators_(layout, kernels) {}

double ModelWork::lag() const {
  return kernels_.constants().speed_spread * expected_maximum(layout_.gpus) +
         kernels_.constants().replica_spread * expected_maximum(layout_.data);
}

/// The variance of a stretch of kernels grows with its length, and each collective waits for the slowest
/// rank.
void ModelWork::add_jitter(Work& work) const {
  const double variance = (work.kernels().time * microseconds(kernels_.constants().jitter_us).si).si;
  double deviations = 0;
  for (const auto& [peers, ranks] :
       {std::pair(Peers::tensor, layout_.tensor), std::pair(Peers::context, layout_.context),
        std::pair(Peers::expert, layout_.expert)}) {
    deviations += expected_maximum(ranks) * std::sqrt(work.calls(peers));
  }
  work.add(Segment{.waiting = Seconds{deviations * std::sqrt(variance)}});
}

PartWork ModelWork::layer(LayerKind kind) const {
  const Part part = layer_part(layout_, kind, &kernels_);
  PartWork work = merged_work(part, kernels_.constants());
  work.backward.add_recomputed(recomputed_chain(part, kernels_.constants()).merged());
  add_jitter(work.forward);
  add_jitter(work.backward);
  return work;
}

PartWork ModelWork::embedding() const {
  return merged_work(embedding_part(layout_, &kernels_), kernels_.constants());
}
PartWork ModelWork::head() const { return merged_work(head_part(layout_, &kernels_), kernels_.constants()); }

}  // namespace clustersim
