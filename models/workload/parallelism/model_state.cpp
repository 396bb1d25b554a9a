#include "models/workload/parallelism/model_state.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/catalog/traits.hpp"

namespace clustersim {
namespace {

struct Share {
  double parameters;
  Sharing sharing;
  Peers holders;
  Peers shards;
  Peers copies;
};

std::array<Share, 2> shares_of(const Layout& layout, Held held) {
  using enum Peers;
  return {{{held.dense, layout.dense_sharing, holders, shards, copies},
           {held.experts, layout.expert_sharing, expert_holders, expert_shards, expert_copies}}};
}

}  // namespace

Held stored_weights(const Layout& layout, Held held) {
  const JobSpec& job = layout.job;
  if (!job.adapter && job.purpose != Purpose::generate) return held;
  Bytes each = job.quantizes_weights() ? quantized_weight_size : weight_size;
  if (const NumberFormat& format = traits_of(job.precision); format.is_cast() && job.stack.fp8_weights)
    each = {std::lerp(format.bytes, weight_size.si, 1.0 * job.bf16_layers / layout.model.layers)};
  const double share = each / weight_size;
  return {std::lerp(held.outside_layers, held.dense, share) + held.adapters,
          held.experts * share + held.expert_adapters};
}

Bytes checkpoint_size(const JobSpec& job) {
  if (job.model.state_size || job.model.emulated()) return job.model.state_size.value_or(Bytes{});
  if (job.only_generates()) return Bytes{4} * *job.tokens_per_step();  // Its newest responses.
  const Bytes each =
      job.checkpoint ? Bytes{job.checkpoint->bytes_per_parameter} : weight_size + job.optimizer.state_size();
  return each * trained_parameters(job);
}

int gpus_holding_state(const JobSpec& job, int gpus) {
  const ParallelismSpec& parallelism = job.parallelism;
  if (job.model.emulated()) {
    const int replica = parallelism.tensor * parallelism.pipeline;
    if (parallelism.zero == 0) return replica;
    return parallelism.shard_group ? std::min(gpus, replica * parallelism.context * *parallelism.shard_group)
                                   : gpus;
  }
  if (job.only_generates()) return gpus;
  gpus = job.training_gpus(gpus);
  const Layout layout(job, gpus);
  return gpus / (layout.model.experts > 0 ? layout.expert_sharing : layout.dense_sharing).copies;
}

std::vector<Exchange> gradient_reduction(const Layout& layout, Held held) {
  std::vector<Exchange> traffic;
  for (const Share& share : shares_of(layout, layout.trained(held))) {
    const auto [shards, copies] = share.sharing;
    const Bytes size = layout.gradient_size() * share.parameters;
    if (share.parameters == 0 || shards * copies == 1) continue;
    if (shards == 1 || (layout.zero() == 1 && !layout.job.stack.scatters_gradients)) {
      traffic.push_back({share.holders, CollectiveOp::all_reduce, size});
      continue;
    }
    traffic.push_back({share.shards, CollectiveOp::reduce_scatter, size});
    if (copies > 1) traffic.push_back({share.copies, CollectiveOp::all_reduce, size / shards});
  }
  return traffic;
}

std::vector<Exchange> weight_gathering(const Layout& layout, Held held) {
  // Weights that are only ever read in FP8 are gathered so, if one copy serves for rows and columns.
  const NumberFormat& format = traits_of(layout.job.precision);
  const bool narrow =
      format.is_cast() && !format.block_scaled && layout.job.stack.fp8_weights && !layout.job.adapter;
  const double wide_share = narrow ? 1.0 * layout.job.bf16_layers / layout.model.layers : 1;
  const Bytes size{std::lerp(format.bytes, weight_size.si, wide_share)};
  std::vector<Exchange> traffic;
  for (const Share& share :
       shares_of(layout, layout.zero() == 3 ? stored_weights(layout, held) : layout.trained(held))) {
    if (share.parameters == 0 || share.sharing.shards == 1) continue;
    traffic.push_back({share.shards, CollectiveOp::all_gather, size * share.parameters});
  }
  return traffic;
}

}  // namespace clustersim
