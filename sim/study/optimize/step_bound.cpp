#include "sim/study/optimize/step_bound.hpp"

#include <algorithm>

#include "models/catalog/traits.hpp"
#include "models/units/lists.hpp"
#include "models/workload/layers/part.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "sim/components/fabric/fabric.hpp"
#include "sim/components/step/gpus.hpp"
#include "sim/components/step/rank_classes.hpp"
#include "sim/components/step/step_simulation.hpp"

namespace clustersim {
namespace {

constexpr Bytes largest_message = terabytes(1);
/// Past this many passes, the simulation is the quicker, since it skips what repeats.
constexpr double most_rehearsed_passes = 50'000;

/// Where the pipeline is the outer dimension, it does not move the GPUs of a layer's groups.
int stages_that_matter(const Layout& layout) {
  const RankOrder order = layout.job.parallelism.order;
  return order == RankOrder::tp_cp_dp_pp ? 0 : layout.pipeline;
}

bool is_within_layer(Peers peers) { return peers <= Peers::expert; }
bool is_send(Peers peers) { return peers == Peers::next_stage || peers == Peers::previous_stage; }

/// Other threads go on while `work` runs.
template <class Key, class Value>
const Value& remembered(std::map<Key, Value>& known, const Key& key, std::mutex& mutex, auto work) {
  std::unique_lock lock(mutex);
  if (const auto found = known.find(key); found != known.end()) return found->second;
  lock.unlock();
  Value value = work();
  lock.lock();
  return known.try_emplace(key, std::move(value)).first->second;
}

/// Which layers are recomputed depends on the stages, so each is worked out both ways.
std::vector<LayerKind> kinds_if(const Layout& layout, bool spared) {
  return mapped(layout.kinds, [&](LayerKind kind) {
    kind.spared_recompute = spared && layout.job.recompute == Recompute::full && layout.job.recompute_layers;
    kind.offloaded = false;
    return kind;
  });
}

ClusterSpec undamaged(ClusterSpec cluster) {
  if (cluster.fabric) cluster.fabric->faults.clear();
  return cluster;
}

}  // namespace

Seconds rehearse(const std::vector<Program>& programs, const CallTime& call_time,
                 const ComputeConstants& constants) {
  const int stages = static_cast<int>(programs.size());
  std::vector<RankClass> ranks(stages);
  for (int stage = 0; stage < stages; ++stage)
    ranks[stage] = {
        .stage = stage, .size = 1, .next = (stage + 1) % stages, .previous = (stage + stages - 1) % stages};
  Engine engine;
  try {
    return Gpus(engine, call_time, ranks, programs, constants).step(0).time;
  } catch (const Infeasible&) {
    return engine.now();  // The step goes on past the longest that is simulated.
  }
}

void StepBound::Passes::add(const Passes& other) {
  *this = {forward + other.forward, backward + other.backward, weights + other.weights,
           traffic + other.traffic};
}

StepBound::StepBound(const Scenario& scenario, std::uint64_t seed)
    : scenario_(scenario),
      seed_(seed),
      cluster_(undamaged(scenario.cluster)),
      kernels_(cluster_.node, scenario.calibration.compute, scenario.job->stack.release) {}

/// The first groups that make a collective, or each stage's pairs that make a send.
StepBound::Callers StepBound::callers_of(const Layout& layout, Peers peers) const {
  const RankClasses ranks(layout, cluster_, {}, true);
  std::vector<Channel> channels = ranks.channels(peers);
  const std::size_t stages = is_send(peers) ? layout.pipeline : 1;
  Callers callers{ranks.excerpt()};
  for (std::size_t stage = 0; stage < stages; ++stage) {
    Groups& groups = channels[stage * channels.size() / stages].groups;
    // Replicas that drift apart do not each meet the worst of every hop.
    if (is_within_layer(peers) || (is_send(peers) && replicas_may_drift(layout, scenario_.cluster)))
      groups.gpus.resize(groups.size);
    callers.groups.push_back(groups);
  }
  return callers;
}

std::vector<Seconds> StepBound::time_alone(const Callers& callers, const Exchange& call) const {
  Engine engine;
  Fabric fabric(engine, cluster_, scenario_.calibration.network, {.seed = seed_, .excerpt = callers.excerpt});
  const auto transfers = mapped(callers.groups, [&](const Groups& groups) {
    if (call.peers == Peers::to_host || call.peers == Peers::from_host)
      return fabric.add_host_transfer(groups.gpus, call.peers == Peers::to_host, call.size);
    return fabric.add_transfer(fabric.add_channel(groups), call.op, call.size, 1, call.fanout);
  });
  fabric.seal();
  return mapped(transfers, [&](TransferId transfer) { return fabric.isolated_time(transfer); });
}

Seconds StepBound::alone(const Layout& layout, const Exchange& call, int stage) {
  const bool shares_state = !is_within_layer(call.peers) && !is_send(call.peers);
  const Placement placement{layout.tensor,
                            layout.context,
                            layout.expert,
                            layout.expert_tensor,
                            is_within_layer(call.peers) ? stages_that_matter(layout) : layout.pipeline,
                            shares_state ? layout.dense_sharing.shards : 0,
                            shares_state ? layout.expert_sharing.shards : 0,
                            static_cast<int>(layout.job.parallelism.order)};
  const auto& times =
      remembered(calls_, {call.size, call.peers, call.op, placement, call.fanout}, mutex_, [&] {
        return time_alone(remembered(callers_, {placement, call.peers}, mutex_,
                                     [&] { return callers_of(layout, call.peers); }),
                          call);
      });
  return times[is_send(call.peers) ? stage : 0];
}

Seconds StepBound::streaming(const Layout& layout, const std::vector<Exchange>& traffic) {
  return summed(traffic, [&](const Exchange& call) {
    return alone(layout, {call.peers, call.op, largest_message}) * (call.size / largest_message);
  });
}

Seconds StepBound::time_of(const Layout& layout, const Work& work, double lag, Seconds& all_traffic) {
  const ComputeConstants& constants = kernels_.constants();

  const double stretch = 1 + constants.overlap_slowdown;
  Seconds time;
  for (const Segment& segment : work.segments()) {
    const Seconds kernels = (segment.kernels.time + segment.kernels.throttled) * (1 + lag) + segment.waiting;
    const Seconds traffic =
        summed(segment.traffic, [&](const Exchange& call) { return alone(layout, call) * call.repeat; });
    all_traffic += traffic;
    if (segment.ends_turn) continue;  // The other pass may hide it all.
    // Kernels run slower for as long as a collective runs beside them.
    time += segment.overlapped
                ? std::max(traffic, kernels + std::min(kernels, traffic / stretch) * (stretch - 1))
                : kernels + traffic;
  }
  return time;
}

StepBound::Passes StepBound::passes_of(const Layout& layout, const PartWork& part) {
  const double lag = ModelWork(layout, kernels_).lag();
  Passes passes;
  passes.forward = time_of(layout, part.forward, lag, passes.traffic);
  passes.backward = time_of(layout, part.backward, lag, passes.traffic);
  passes.weights = time_of(layout, part.weights, lag, passes.traffic);
  return passes;
}

const StepBound::Parts& StepBound::parts_of(const Layout& layout) {
  const JobSpec& job = layout.job;
  const bool adds_up_shards = !job.stack.fused_accumulation && layout.accumulates_shards();
  const bool casts_weights = traits_of(job.precision).is_cast() && layout.zero() == 3;
  const auto [known, is_new] = works_.try_emplace(
      {layout.tensor, layout.context, layout.expert, layout.expert_tensor, stages_that_matter(layout),
       static_cast<int>(job.parallelism.order), job.micro_batch, layout.pairs_passes(),
       static_cast<int>(job.recompute), job.parallelism.sequence_parallel, job.parallelism.tensor_overlap,
       adds_up_shards, casts_weights, job.recompute_layers.has_value(),
       static_cast<int>(summed(job.recompute_modules, bit_of)), static_cast<int>(job.stack.dispatcher),
       job.stack.cuda_graphs ? 1 + static_cast<int>(job.stack.graph_scope) : 0});
  Works& works = known->second;

  if (is_new) {
    const ModelWork work(layout, kernels_);
    works.embedding = work.embedding();
    works.head = work.head();
    for (const bool spared : {false, true}) {
      for (const LayerKind kind : kinds_if(layout, spared)) {
        if (!works.layers.contains(kind)) works.layers[kind] = work.layer(kind);
      }
    }
  }
  const auto [timed, added] = works.by_replicas.try_emplace(layout.data);
  Parts& parts = timed->second;
  if (!added) return parts;
  parts.embedding = passes_of(layout, works.embedding);
  parts.head = passes_of(layout, works.head);
  const auto passes = [&](LayerKind kind) { return passes_of(layout, works.layers[kind]); };
  parts.layers = by_layer(kinds_if(layout, false), passes);
  parts.spared_layers = job.recompute_layers ? by_layer(kinds_if(layout, true), passes) : parts.layers;
  return parts;
}

/// Some stage has at least the mean share of the work, and one micro-batch must go all the way and back.
Seconds StepBound::of_family(JobSpec job) {
  job.parallelism.zero = 2;  // No other level has cheaper kernels.
  job.parallelism.shard_group.reset();
  const Layout layout(job, cluster_.gpus());
  const Parts& parts = parts_of(layout);
  Passes all = parts.embedding;
  all.add(parts.head);
  for (const Passes& layer : parts.spared_layers) all.add(layer);
  const Seconds busiest = std::max(all.total() / layout.pipeline, parts.head.total());
  return std::max(busiest * layout.micro_batches, all.forward + all.backward);
}

/// What a stage does between its last backward pass and the end of the step.
Seconds StepBound::state_tail(const Layout& layout, int stage) {
  const StackSpec& stack = layout.job.stack;
  const Chunk& first = layout.chunk(stage, 0);
  const Held last =  // Whose gradients nothing is left to hide.
      stack.overlap_gradients || layout.reduces_every_pass()
          ? layout.held_by(
                {first.first_layer, first.embedding ? 0 : std::min(1, first.layers), first.embedding})
          : layout.held_by_stage(stage);
  return streaming(layout, gradient_reduction(layout, last));
}

/// How long a stage's gradients and weights are on the wire, outside the optimizer.
Seconds StepBound::state_traffic(const Layout& layout, int stage) {
  const Held held = layout.held_by_stage(stage);
  const StackSpec& stack = layout.job.stack;
  const double passes = layout.reduces_every_pass() ? layout.micro_batches : 1;
  // Interleaved, ZeRO 2 reduces each chunk in every round of micro-batches.
  const bool each_round = layout.zero() == 2 && layout.virtual_stages() > 1 && stack.overlap_gradients;
  const double reductions = each_round ? std::max(1, layout.micro_batches / layout.pipeline) : passes;
  return streaming(layout, gradient_reduction(layout, held)) * reductions +
         streaming(layout, weight_gathering(layout, held)) * (layout.zero() == 3 ? passes : 1);
}

/// A stage starts once the first micro-batch reaches it, does all its work, and then the last gradient goes
/// back through the stages before it. Its gradients and weights must also travel, and what of that does not
/// fall in its idle time or beside other traffic slows its kernels.
Seconds StepBound::of_layout(const Layout& layout) {
  const Parts& parts = parts_of(layout);
  const bool drains = !layout.job.parallelism.splits_backward();
  std::vector<Passes> chunks;
  Passes all;
  for (const Chunk& chunk : layout.chunks) {
    Passes& passes = chunks.emplace_back(chunk.embedding ? parts.embedding : Passes{});
    if (chunk.head) passes.add(parts.head);
    for (int layer = chunk.first_layer; layer < chunk.first_layer + chunk.layers; ++layer)
      passes.add((layout.kinds[layer].spared_recompute ? parts.spared_layers : parts.layers)[layer]);
    all.add(passes);
  }
  const Seconds first_tail = state_tail(layout, 0);
  Seconds longest;
  Seconds free_for_state;
  int longest_stage = 0;
  Passes ahead;
  for (int stage = 0; stage < layout.pipeline; ++stage) {
    Passes own;
    for (int index = 0; index < layout.virtual_stages(); ++index)
      own.add(chunks[layout.chunk_number(stage, index)]);
    const double passes = layout.micro_batches / (layout.two_way() ? 2.0 : 1.0);
    const Seconds idle =
        layout.two_way() ? Seconds{} : ahead.forward + (drains ? ahead.backward + first_tail : Seconds{});
    if (const Seconds time = idle + own.total() * passes; time > longest) {
      longest = time;
      free_for_state = idle + own.traffic * passes;
      longest_stage = stage;
    }
    ahead.add(chunks[stage]);
  }
  const ComputeConstants& constants = kernels_.constants();
  const Seconds state = state_traffic(layout, longest_stage);
  longest += std::max(Seconds{}, state - free_for_state) * (1 - 1 / (1 + constants.overlap_slowdown));
  const Seconds optimizer = Operators(layout, kernels_).optimizer(layout.held_by_stage(0)).time +
                            milliseconds(constants.step_overhead_ms);
  return std::max({longest, state, all.forward + all.backward + first_tail}) + optimizer;
}

Seconds StepBound::rehearsed(const Layout& layout) {
  const double blocks =
      layout.reduces_every_pass() ? layout.model.layers : 1.0 * layout.pipeline * layout.virtual_stages();
  if (2 * blocks * layout.micro_batches > most_rehearsed_passes) return {};
  return rehearse(
      compile_programs(layout, kernels_, std::array{layout.micro_batches}),
      [&](int stage, const Exchange& call) { return alone(layout, call, stage); }, kernels_.constants());
}

}  // namespace clustersim
