#include "sim/components/step/program.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "models/units/lists.hpp"
#include "models/workload/parallelism/memory.hpp"
#include "models/workload/parallelism/model_state.hpp"
#include "models/workload/schedules/schedule.hpp"
#include "sim/components/step/block_writer.hpp"

namespace clustersim {
namespace {

/// Consecutive parts of a chunk whose weights are gathered, and whose gradients are reduced, together.
struct Bucket {
  const PartWork* work = nullptr;
  Held held;
  bool regathered = true;  // For the backward pass. FSDP keeps the embedding and the head.
  int gathered_after = 0;  // So many of the step's first posts, where weights are gathered once a step.

  [[nodiscard]] const Work& work_of(const Pass& pass) const {
    if (pass.kind != PassKind::backward)
      return pass.kind == PassKind::forward ? work->forward : work->weights;
    return pass.leaves_weights || work->whole_backward.segments().empty() ? work->backward
                                                                          : work->whole_backward;
  }
};

/// A pass, and what it does about its chunk's weights and gradients.
struct PassPlan {
  Pass pass;
  bool gathers = false;
  bool reduces = false;

  /// Plans with the same key are the same block. It is never zero.
  [[nodiscard]] std::uint32_t key() const {
    const int pass_number = pass.chunk * 3 + static_cast<int>(pass.kind) + 1;
    return pass_number * 8 + (pass.leaves_weights ? 4 : 0) + (gathers ? 2 : 0) + (reduces ? 1 : 0);
  }
};

enum class Gathering { each_pass, beside_first_pass, after_optimizer };

Gathering gathering_of(const Layout& layout) {
  const StackSpec& stack = layout.job.stack;
  if (layout.zero() == 3 && layout.pipeline == 1) return Gathering::each_pass;
  const bool overlapped = stack.overlap_weights || (layout.zero() >= 2 && stack.overlap_gradients);
  return overlapped ? Gathering::beside_first_pass : Gathering::after_optimizer;
}

Bytes passed_on(const Layout& layout) { return {2 * layout.tokens() * layout.model.hidden}; }

bool scatters_sends(const Layout& layout) {
  return !layout.job.parallelism.sequence_parallel && layout.job.stack.scatters_sends && layout.tensor > 1;
}

class Compiler {
 public:
  Compiler(const Layout& layout, const KernelModel& kernels)
      : layout_(layout),
        stack_(layout.job.stack),
        kernels_(kernels),
        model_(layout, kernels),
        gathering_(gathering_of(layout)),
        embedding_(model_.embedding()),
        head_(model_.head()),
        lag_(model_.lag()),
        busy_rate_(kernels.busy_rate()),
        offloaded_(offloaded_by_chunk(layout)) {}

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
  /// Of the micro-batches, those that pass through one chunk.
  [[nodiscard]] double share_of_batch() const { return layout_.two_way() ? 0.5 : 1; }

  const PartWork& layer(LayerKind kind) {
    const auto [known, added] = layers_.try_emplace(kind);
    if (added) known->second = model_.layer(kind);
    return known->second;
  }

  const PartWork& together(const std::vector<const PartWork*>& parts) {
    const auto [known, added] = joined_parts_.try_emplace(parts);
    PartWork& work = known->second;
    if (!added) return work;
    for (const PartWork* part : parts) {
      work.forward.add(part->forward);
      work.backward.add(part->backward);
      work.weights.add(part->weights);
      work.whole_backward.add(part->whole_backward);
    }
    return work;
  }

  const Work& together(const std::vector<const Work*>& works) {
    const auto [known, added] = joined_works_.try_emplace(works);
    if (!added) return known->second;
    for (const Work* work : works) known->second.add(*work);
    return known->second;
  }

  /// With a kernel that copies so many bytes.
  const Work& with_copy(const Work& work, Bytes size) {
    const auto [known, added] = with_copies_.try_emplace({&work, size}, work);
    if (added) known->second.add(model_.operators().copy(size));
    return known->second;
  }

  std::vector<Bucket> buckets_of(const Chunk& chunk) {
    const Bytes full = layout_.bucket_size();
    std::vector<Bucket> buckets;
    std::vector<const PartWork*> parts;  // Of the last bucket.
    const auto close_bucket = [&] {
      if (!parts.empty()) buckets.back().work = &together(parts);
      parts.clear();
    };
    const auto add = [&](const PartWork& part, const Parameters& parameters, bool regathered) {
      if (buckets.empty() || layout_.gradient_size() * layout_.trained(buckets.back().held).total() >= full) {
        close_bucket();
        buckets.emplace_back();
      }
      parts.push_back(&part);
      buckets.back().held += layout_.held(parameters);
      buckets.back().regathered = regathered;
      for (const Segment& segment : part.backward.segments()) {
        if (segment.recomputed) program_.recomputed += segment.kernels.flops * share_of_batch();
      }
    };
    if (chunk.embedding) add(embedding_, layout_.embedding_parameters, false);
    for (int index = chunk.first_layer; index < chunk.first_layer + chunk.layers; ++index) {
      add(layer(layout_.kinds[index]), layout_.layer_parameters[index], true);
    }
    if (chunk.head) add(head_, layout_.head_parameters, false);
    close_bucket();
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
    if (layout_.job.purpose == Purpose::score) {
      block.add({.kind = Op::Kind::barrier});
      return block.finish();
    }
    const Held held = layout_.held_by_stage(stage_);
    if (!stack_.overlap_gradients && !layout_.reduces_every_pass())
      post_all(block, gradient_reduction(layout_, held), false);
    if (layout_.two_way()) {
      const Bytes shards =
          layout_.gradient_size() * layout_.shard_of(layout_.trained(held)) * (layout_.zero() > 0 ? 2 : 1);
      block.post(Stream::state, {Peers::mirror_stage, CollectiveOp::all_reduce, shards}, false);
    } else if (layout_.model.tied && !layout_.job.adapter && layout_.pipeline > 1 &&
               (stage_ == 0 || stage_ == layout_.pipeline - 1)) {
      const Bytes table =
          layout_.gradient_size() * layout_.model.vocab * layout_.model.hidden / layout_.tensor;
      block.post(Stream::state, {Peers::tied_embedding, CollectiveOp::all_reduce, table}, false);
    }
    block.add({.kind = Op::Kind::barrier});
    const auto move_state = [&](Peers way) {
      if (!layout_.job.offload.optimizer) return;
      block.post(Stream::host,
                 {way, CollectiveOp::send,
                  layout_.job.optimizer.state_size() * layout_.shard_of(layout_.trained(held))},
                 false);
      block.wait(Stream::host, Cause::optimizer);
    };
    move_state(Peers::from_host);
    block.run(model_.operators().optimizer(held), Cause::optimizer);
    move_state(Peers::to_host);
    block.add({.cause = Cause::optimizer, .time = milliseconds(kernels_.constants().step_overhead_ms)});
    if (gathering_ == Gathering::after_optimizer) post_all(block, weight_gathering(layout_, held), false);
    block.add({.kind = Op::Kind::barrier});
    return block.finish();
  }

  [[nodiscard]] PassPlan plan_of(std::span<const Pass> left, int micro_batches) const {
    const Pass& pass = left.front();
    bool reduces = pass.finishes() && (stack_.overlap_gradients || layout_.reduces_every_pass());
    if (reduces && !layout_.reduces_every_pass() && pass.micro_batch + 1 < micro_batches * share_of_batch()) {
      // ZeRO 2 holds a chunk's whole gradients only until it turns to another chunk.
      reduces =
          layout_.zero() == 2 && std::ranges::find_if(left.subspan(1), &Pass::finishes)->chunk != pass.chunk;
    }
    const bool gathers = gathering_ == Gathering::each_pass
                             ? pass.kind != PassKind::weights
                             : gathering_ == Gathering::beside_first_pass && pass.kind == PassKind::forward &&
                                   pass.micro_batch == 0;
    return {pass, gathers, reduces};
  }

  void add_passes(int micro_batches, std::vector<int>& sequence) {
    std::vector<Pass> passes =
        schedule_of(layout_.job.parallelism, stage_, micro_batches, layout_.pairs_passes());
    if (layout_.job.purpose == Purpose::score)
      std::erase_if(passes, [](const Pass& pass) { return pass.kind != PassKind::forward; });
    std::vector<PassPlan> plans;
    std::uint64_t key = 0;  // Of one plan, or of two.
    sequence.reserve(passes.size() + 2);
    for (std::span<const Pass> left(passes); !left.empty(); left = left.subspan(1)) {
      key = key << 32 | plans.emplace_back(plan_of(left, micro_batches)).key();
      if (left.front().paired) continue;
      const auto [known, added] = pass_blocks_.try_emplace(key);
      if (added) known->second = pass_block(plans);
      sequence.push_back(known->second);
      plans.clear();
      key = 0;
    }
  }

  /// Of one plan, or of a forward and a backward one that are paired.
  int pass_block(std::span<const PassPlan> plans) {
    BlockWriter block(program_, lag_, busy_rate_);
    for (const PassPlan& plan : plans) receive(block, plan.pass);
    // Activations leave beside the forward pass, and come back beside the backward pass.
    bool offloads = false;
    for (const auto& [pass, gathers, reduces] : plans) {
      const Bytes size = offloaded_[layout_.chunk_number(stage_, pass.chunk)];
      if (size == Bytes{} || pass.kind == PassKind::weights) continue;
      block.post(
          Stream::host,
          {pass.kind == PassKind::forward ? Peers::to_host : Peers::from_host, CollectiveOp::send, size},
          false);
      offloads = true;
    }
    if (plans.size() == 1) {
      add_buckets(block, plans.front());
    } else {
      block.run_paired([&] { add_buckets(block, plans.back()); }, [&] { add_buckets(block, plans.front()); });
    }
    if (!stack_.graphs(GraphScope::step)) block.wait_for_host(kernels_.launch_time(), stack_.cuda_graphs);
    if (offloads) block.wait(Stream::host, Cause::slowdown);
    for (const PassPlan& plan : plans) send(block, plan.pass);
    if (plans.back().reduces && layout_.reduces_every_pass())
      block.wait(Stream::state, Cause::data_parallel_comm);
    return block.finish();
  }

  [[nodiscard]] Stream stream_of(const Pass& pass) const {
    const bool reversed = layout_.two_way() && pass.chunk == 1;
    return (pass.kind == PassKind::forward) != reversed ? Stream::to_next : Stream::to_previous;
  }

  void receive(BlockWriter& block, const Pass& pass) const {
    const Chunk& chunk = layout_.chunk(stage_, pass.chunk);
    if (pass.kind == PassKind::weights || (pass.kind == PassKind::forward ? chunk.embedding : chunk.head))
      return;
    block.add({.kind = Op::Kind::receive, .stream = stream_of(pass)});
    if (!scatters_sends(layout_)) return;
    block.post(Stream::layer, {Peers::tensor, CollectiveOp::all_gather, passed_on(layout_)}, false);
    block.wait(Stream::layer, Cause::pipeline_comm);
  }

  void send(BlockWriter& block, const Pass& pass) const {
    const Chunk& chunk = layout_.chunk(stage_, pass.chunk);
    if (pass.kind == PassKind::weights || (pass.kind == PassKind::forward ? chunk.head : chunk.embedding))
      return;
    const Stream stream = stream_of(pass);
    const Peers peers = stream == Stream::to_next ? Peers::next_stage : Peers::previous_stage;
    block.post(stream, pipeline_send(layout_, peers), false);
    if (!stack_.overlap_pipeline) block.wait(stream, Cause::pipeline_comm);
  }

  void add_buckets(BlockWriter& block, const PassPlan& plan) {
    const Pass& pass = plan.pass;
    const bool gathers = plan.gathers;
    const bool reduces = plan.reduces;
    std::vector order = mapped(buckets_[pass.chunk], [](const Bucket& bucket) { return &bucket; });
    if (pass.kind != PassKind::forward) std::ranges::reverse(order);
    if (!gathers && !reduces)
      return block.run(together(mapped(order, [&](const Bucket* bucket) { return &bucket->work_of(pass); })));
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
      const Work* work = &bucket.work_of(pass);
      if (fetched) {
        block.wait(Stream::state, Cause::data_parallel_comm, posted_since);
        work = &with_copy(*work, weight_size * stored_weights(layout_, bucket.held).total());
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
        work = &with_copy(*work, layout_.gradient_size() * layout_.trained(bucket.held).total());
      block.run(*work);
      posted_since = post_all(block, reduction, stack_.overlap_gradients);
      if (!stack_.overlap_gradients && posted_since > 0) block.wait(Stream::state, Cause::data_parallel_comm);
    }
  }

  const Layout& layout_;
  const StackSpec& stack_;
  const KernelModel& kernels_;
  ModelWork model_;
  Gathering gathering_;
  PartWork embedding_;
  PartWork head_;
  double lag_;
  Bandwidth busy_rate_;
  std::vector<Bytes> offloaded_;
  // Most chunks and buckets are alike, so each sum of works is made once.
  std::map<LayerKind, PartWork> layers_;
  std::map<std::vector<const PartWork*>, PartWork> joined_parts_;
  std::map<std::vector<const Work*>, Work> joined_works_;
  std::map<std::pair<const Work*, Bytes>, Work> with_copies_;

  // Of the stage at hand.
  int stage_ = 0;
  Program program_;
  std::vector<std::vector<Bucket>> buckets_;  // By chunk.
  std::unordered_map<std::uint64_t, int> pass_blocks_;
};

}  // namespace

Exchange pipeline_send(const Layout& layout, Peers peers) {
  const bool split = layout.job.parallelism.sequence_parallel || scatters_sends(layout);
  return {peers, CollectiveOp::send, passed_on(layout) / (split ? layout.tensor : 1)};
}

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
