#include "sim/components/step/program.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "models/units/lists.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "models/workload/schedules/schedule.hpp"
#include "sim/components/step/block_writer.hpp"

namespace clustersim {
namespace {

/// Consecutive parts of a chunk whose weights are gathered, and whose gradients are reduced, together.
struct Bucket {
  PartWork work;
  Held held;
  bool regathered = true;  // For the backward pass. FSDP keeps the embedding and the head.
  int gathered_after = 0;  // So many of the step's first posts, where weights are gathered once a step.

  void add(const PartWork& part, Held more) {
    work.forward.add(part.forward);
    work.backward.add(part.backward);
    work.weights.add(part.weights);
    held += more;
  }
  [[nodiscard]] const Work& work_of(PassKind kind) const {
    if (kind == PassKind::forward) return work.forward;
    return kind == PassKind::backward ? work.backward : work.weights;
  }
};

enum class Gathering { each_pass, beside_first_pass, after_optimizer };

Gathering gathering_of(const Layout& layout) {
  const StackSpec& stack = layout.job.stack;
  if (layout.zero() == 3 && layout.pipeline == 1) return Gathering::each_pass;
  const bool overlapped = stack.overlap_weights || (layout.zero() >= 2 && stack.overlap_gradients);
  return overlapped ? Gathering::beside_first_pass : Gathering::after_optimizer;
}

class Compiler {
 public:
  Compiler(const Layout& layout, const KernelModel& kernels)
      : layout_(layout),
        stack_(layout.job.stack),
        constants_(kernels.constants()),
        model_(layout, kernels),
        gathering_(gathering_of(layout)),
        lag_(model_.lag()),
        busy_rate_(kernels.busy_rate()) {}

  Program compile(int stage, std::span<const int> micro_batches) {
    stage_ = stage;
    program_ = {};
    pass_blocks_.clear();
    buckets_.clear();
    for (int chunk = 0; chunk < layout_.virtual_stages(); ++chunk)
      buckets_.push_back(buckets_of(layout_.chunk(stage, chunk)));
    const int first = opening();
    const int last = closing();
    for (const int count : micro_batches) {
      std::vector<int> sequence{first};
      add_passes(count, sequence);
      sequence.push_back(last);
      program_.sequences.push_back(std::move(sequence));
    }
    return std::move(program_);
  }

 private:
  const PartWork& layer(LayerKind kind) {
    const auto [known, added] = layers_.try_emplace(kind);
    if (added) known->second = model_.layer(kind);
    return known->second;
  }

  std::vector<Bucket> buckets_of(const Chunk& chunk) {
    const Bytes full = layout_.bucket_size();
    std::vector<Bucket> buckets;
    const auto add = [&](const PartWork& part, const Parameters& parameters, bool regathered) {
      if (buckets.empty() || layout_.gradient_size() * buckets.back().held.total() >= full)
        buckets.emplace_back();
      buckets.back().add(part, layout_.held(parameters));
      buckets.back().regathered = regathered;
      for (const Segment& segment : part.backward.segments()) {
        if (segment.recomputed) program_.recomputed += segment.kernels.flops;
      }
    };
    if (chunk.embedding) add(model_.embedding(), layout_.embedding_parameters, false);
    for (int index = chunk.first_layer; index < chunk.first_layer + chunk.layers; ++index) {
      add(layer(layout_.model.kind_of(index)), layout_.layer_parameters[index], true);
    }
    if (chunk.head) add(model_.head(), layout_.head_parameters, false);
    return buckets;
  }

  static int post_all(BlockWriter& block, const std::vector<Exchange>& traffic, bool beside_kernels) {
    for (const Exchange& call : traffic) block.post(Stream::state, call, beside_kernels);
    return static_cast<int>(traffic.size());
  }

  int opening() {
    BlockWriter block(program_, lag_, busy_rate_);
    int posted = 0;
    for (Bucket& bucket : buckets_ | std::views::join) {
      if (gathering_ == Gathering::beside_first_pass)
        posted += post_all(block, weight_gathering(layout_, bucket.held), true);
      bucket.gathered_after = posted;
    }
    return block.finish();
  }

  /// Clipping needs the norm of all gradients, so the optimizer starts on every stage at once.
  int closing() {
    BlockWriter block(program_, lag_, busy_rate_);
    const Held held = layout_.held_by_stage(stage_);
    if (!stack_.overlap_gradients && !layout_.reduces_every_pass())
      post_all(block, gradient_reduction(layout_, held), false);
    if (layout_.model.tied && layout_.pipeline > 1 && (stage_ == 0 || stage_ == layout_.pipeline - 1)) {
      const Bytes table =
          layout_.gradient_size() * layout_.model.vocab * layout_.model.hidden / layout_.tensor;
      block.post(Stream::state, {Peers::tied_embedding, CollectiveOp::all_reduce, table}, false);
    }
    block.add({.kind = Op::Kind::barrier});
    block.run(model_.operators().optimizer(held), Cause::optimizer);
    block.add({.cause = Cause::optimizer, .time = milliseconds(constants_.step_overhead_ms)});
    if (gathering_ == Gathering::after_optimizer) post_all(block, weight_gathering(layout_, held), false);
    block.add({.kind = Op::Kind::barrier});
    return block.finish();
  }

  void add_passes(int micro_batches, std::vector<int>& sequence) {
    const ParallelismSpec& parallelism = layout_.job.parallelism;
    const PassKind finishing =
        parallelism.schedule == Schedule::zero_bubble ? PassKind::weights : PassKind::backward;
    const std::vector<Pass> passes = schedule_of(parallelism, stage_, micro_batches);
    for (auto pass = passes.begin(); pass != passes.end(); ++pass) {
      bool reduces = pass->kind == finishing && (stack_.overlap_gradients || layout_.reduces_every_pass());
      if (reduces && !layout_.reduces_every_pass() && pass->micro_batch < micro_batches - 1) {
        // ZeRO 2 holds a chunk's whole gradients only until it turns to another chunk.
        reduces = layout_.zero() == 2 &&
                  std::ranges::find(pass + 1, passes.end(), finishing, &Pass::kind)->chunk != pass->chunk;
      }
      const bool gathers = gathering_ == Gathering::each_pass
                               ? pass->kind != PassKind::weights
                               : gathering_ == Gathering::beside_first_pass &&
                                     pass->kind == PassKind::forward && pass->micro_batch == 0;
      const auto [known, added] = pass_blocks_.try_emplace({pass->kind, pass->chunk, gathers, reduces});
      if (added) known->second = pass_block(*pass, gathers, reduces);
      sequence.push_back(known->second);
    }
  }

  int pass_block(const Pass& pass, bool gathers, bool reduces) {
    const Chunk& chunk = layout_.chunk(stage_, pass.chunk);
    const bool forward = pass.kind == PassKind::forward;
    const bool moves = pass.kind != PassKind::weights;
    const Stream stream = forward ? Stream::to_next : Stream::to_previous;
    const bool sequence_parallel = layout_.job.parallelism.sequence_parallel;
    const bool scattered = !sequence_parallel && stack_.scatters_sends && layout_.tensor > 1;
    const Bytes whole{2 * layout_.tokens() * layout_.model.hidden};

    BlockWriter block(program_, lag_, busy_rate_);
    if (moves && !(forward ? chunk.embedding : chunk.head)) {
      block.add({.kind = Op::Kind::receive, .stream = stream});
      if (scattered) {
        block.post(Stream::layer, {Peers::tensor, CollectiveOp::all_gather, whole}, false);
        block.wait(Stream::layer, Cause::pipeline_comm);
      }
    }
    add_buckets(block, pass, gathers, reduces);
    if (!stack_.cuda_graphs) block.wait_for_host(microseconds(constants_.launch_us));
    if (moves && !(forward ? chunk.head : chunk.embedding)) {
      block.post(stream,
                 {forward ? Peers::next_stage : Peers::previous_stage, CollectiveOp::send,
                  whole / (sequence_parallel || scattered ? layout_.tensor : 1)},
                 false);
      if (!stack_.overlap_pipeline) block.wait(stream, Cause::pipeline_comm);
    }
    if (reduces && layout_.reduces_every_pass()) block.wait(Stream::state, Cause::data_parallel_comm);
    return block.finish();
  }

  void add_buckets(BlockWriter& block, const Pass& pass, bool gathers, bool reduces) {
    std::vector order = mapped(buckets_[pass.chunk], [](const Bucket& bucket) { return &bucket; });
    if (pass.kind != PassKind::forward) std::ranges::reverse(order);
    if (!gathers && !reduces) {
      Work merged;
      for (const Bucket* bucket : order) merged.add(bucket->work_of(pass.kind));
      return block.run(merged);
    }
    // FSDP fetches one bucket ahead.
    const bool fetches = gathers && gathering_ == Gathering::each_pass;
    const auto fetch = [&](std::size_t index) {
      if (!fetches || index >= order.size() || (pass.kind != PassKind::forward && !order[index]->regathered))
        return false;
      return post_all(block, weight_gathering(layout_, order[index]->held), true) > 0;
    };
    bool fetched = fetch(0);
    int posted_since = 0;
    for (std::size_t index = 0; index < order.size(); ++index) {
      const Bucket& bucket = *order[index];
      Work work = bucket.work_of(pass.kind);
      if (fetched) {
        block.wait(Stream::state, Cause::data_parallel_comm, posted_since);
        work.add(model_.operators().copy(weight_size * bucket.held.total()));
      } else if (gathers && !fetches) {
        block.add({.kind = Op::Kind::wait_first,
                   .cause = Cause::data_parallel_comm,
                   .stream = Stream::state,
                   .count = bucket.gathered_after});
      }
      fetched = fetch(index + 1);
      const std::vector<Exchange> reduction =
          reduces ? gradient_reduction(layout_, bucket.held) : std::vector<Exchange>{};
      if (!reduction.empty() && layout_.zero() >= 2)
        work.add(model_.operators().copy(layout_.gradient_size() * bucket.held.total()));
      block.run(work);
      posted_since = post_all(block, reduction, stack_.overlap_gradients);
      if (!stack_.overlap_gradients && posted_since > 0) block.wait(Stream::state, Cause::data_parallel_comm);
    }
  }

  const Layout& layout_;
  const StackSpec& stack_;
  const ComputeConstants& constants_;
  ModelWork model_;
  Gathering gathering_;
  double lag_;
  Bandwidth busy_rate_;
  std::map<LayerKind, PartWork> layers_;

  // Of the stage at hand.
  int stage_ = 0;
  Program program_;
  std::vector<std::vector<Bucket>> buckets_;  // By chunk.
  std::map<std::tuple<PassKind, int, bool, bool>, int> pass_blocks_;
};

}  // namespace

std::vector<Program> compile_programs(const Layout& layout, const KernelModel& kernels,
                                      std::span<const int> micro_batches) {
  Compiler compiler(layout, kernels);
  std::vector<Program> programs;
  programs.reserve(layout.pipeline);
  for (int stage = 0; stage < layout.pipeline; ++stage)
    programs.push_back(compiler.compile(stage, micro_batches));
  return programs;
}

}  // namespace clustersim
