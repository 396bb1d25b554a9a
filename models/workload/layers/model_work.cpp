#include "models/workload/layers/model_work.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "models/compute/kernels.hpp"
#include "models/workload/layers/chain.hpp"

namespace clustersim {

namespace {

PartWork merged_work(const Part& part, const ComputeConstants& constants) {
  const ParallelismSpec& parallelism = part.layout.job.parallelism;
  PartWork work{forward_chain(part, constants).merged(),
                backward_chain(part, constants, parallelism.splits_backward()).merged()};
  if (parallelism.splits_backward()) work.weights.add(part.sum(&Operation::kernels).weights);
  if (parallelism.schedule == Schedule::dualpipe)
    work.whole_backward = backward_chain(part, constants).merged();
  return work;
}

}  // namespace

ModelWork::ModelWork(const Layout& layout, const KernelModel& kernels)
    : layout_(layout), kernels_(kernels), operators_(layout, kernels) {}

double ModelWork::speed_lag() const { return kernels_.speed_spread() * expected_maximum(layout_.gpus); }

/// Pauses within one replica only add to its own time, so they count where replicas have hosts of their own.
double ModelWork::pause_lag() const {
  const int hosts = std::min(layout_.data, layout_.gpus / kernels_.gpus_a_host());
  const double usual = layout_.job.stack.manual_gc ? 0 : kernels_.constants().replica_spread;
  return kernels_.pause_spread().value_or(usual) * expected_maximum(hosts);
}

double ModelWork::lag() const { return speed_lag() + pause_lag() + layout_.padding_excess(); }

Lateness ModelWork::lateness() const {
  Lateness late;
  Seconds kernels;
  const auto add = [&](const Part& part, double count) {
    for (const Operation& operation : part.operations) {
      const Operator& own = operation.kernels;
      const Seconds time =
          (own.forward + own.backward + own.weights).time * count * layout_.micro_batches / layout_.pipeline;
      kernels += time;
      (operation.routed ? late.routing : late.documents) += time * operation.excess;
    }
  };
  add(head_part(layout_, &kernels_), 1);
  for (const LayerKind kind : std::set(layout_.kinds.begin(), layout_.kinds.end())) {
    const auto count = static_cast<double>(std::ranges::count(layout_.kinds, kind));
    const Part part = layer_part(layout_, kind, &kernels_);
    add(part, count);
    const PartWork work = merged_work(part, kernels_.constants());
    late.host_pauses +=
        (jitter(work.forward) + jitter(work.backward)) * count * layout_.micro_batches / layout_.pipeline;
  }
  late.documents += kernels * layout_.padding_excess();
  late.gpu_speeds = kernels * speed_lag();
  late.host_pauses += kernels * pause_lag();
  return late;
}

/// The variance of a stretch of kernels grows with its length, and each collective waits for the slowest
/// rank.
Seconds ModelWork::jitter(const Work& work) const {
  const double variance = (work.kernels().time * microseconds(kernels_.constants().jitter_us).si).si;
  double deviations = 0;
  for (const auto& [peers, ranks] :
       {std::pair(Peers::tensor, layout_.tensor), std::pair(Peers::context, layout_.context),
        std::pair(Peers::expert, layout_.expert)}) {
    deviations += expected_maximum(ranks) * std::sqrt(work.calls(peers));
  }
  return {deviations * std::sqrt(variance)};
}

PartWork ModelWork::layer(LayerKind kind) const {
  const Part part = layer_part(layout_, kind, &kernels_);
  PartWork work = merged_work(part, kernels_.constants());
  const Work redone = kind.spared_recompute ? Work{} : recomputed_chain(part, kernels_.constants()).merged();
  for (Work* pass : {&work.forward, &work.backward, &work.whole_backward}) {
    if (pass->segments().empty()) continue;
    if (pass != &work.forward) pass->add_recomputed(redone);
    pass->add(Segment{.waiting = jitter(*pass)});
  }
  return work;
}

PartWork ModelWork::embedding() const {
  return merged_work(embedding_part(layout_, &kernels_), kernels_.constants());
}
PartWork ModelWork::head() const { return merged_work(head_part(layout_, &kernels_), kernels_.constants()); }

}  // namespace clustersim
