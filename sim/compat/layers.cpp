#include <cmath>

#include "models/workload/layers/part.hpp"

namespace clustersim {

namespace {

std::vector<Linear> split_over(std::vector<Linear> linears, int gpus) {
  for (Linear& linear : linears) {
    if (linear.split == Linear::Split::outputs) linear.outputs = std::ceil(linear.outputs / gpus);
    if (linear.split == Linear::Split::inputs) linear.inputs = std::ceil(linear.inputs / gpus);
  }
  return linears;
}

Parameters on_one_gpu(const Transformer& model, auto part_of) {
  const JobSpec job{.model = model.spec, .sequence_length = 1, .global_batch = 1};
  Layout alone(job, 1);
  alone.model = model;
  return part_of(alone).sum(&Operation::parameters);
}

}  // namespace

std::vector<Linear> Transformer::attention_linears() const {
  const double width = hidden;
  const double queries = static_cast<double>(heads) * query_dim();
  const double values = static_cast<double>(heads) * head_dim;
  const Linear output{values, width, Linear::Split::inputs};
  if (!spec.latent_attention)
    return {{width, queries + 2.0 * kv_heads * head_dim, Linear::Split::outputs}, output};

  const double query_rank = spec.latent_attention->query_rank;
  const double kv_rank = spec.latent_attention->kv_rank;
  return {{width, query_rank + kv_rank + spec.latent_attention->rope_head_dim, Linear::Split::none},
          {query_rank > 0 ? query_rank : width, queries, Linear::Split::outputs},
          {kv_rank, 2 * values, Linear::Split::outputs},
          output};
}

std::vector<Linear> Transformer::mlp_linears(double width) const {
  if (width == 0) return {};
  return {{static_cast<double>(hidden), gated ? 2 * width : width, Linear::Split::outputs},
          {width, static_cast<double>(hidden), Linear::Split::inputs}};
}

double Transformer::dense_width(LayerKind kind) const {
  return kind.sparse ? static_cast<double>(shared_experts) * expert_ffn : ffn;
}

std::vector<Linear> Layout::local_attention() const {
  std::vector<Linear> linears = split_over(model.attention_linears(), tensor);
  if (!model.spec.latent_attention) {
    linears.front().outputs = (1.0 * model.heads / tensor + 2 * local_kv_heads()) * model.head_dim;
  }
  return linears;
}

std::vector<Linear> Layout::local_mlp(LayerKind kind) const {
  return split_over(model.mlp_linears(model.dense_width(kind)), tensor);
}

std::vector<Linear> Layout::local_expert() const {
  return split_over(model.mlp_linears(model.expert_ffn), expert_tensor);
}

Parameters Transformer::layer_parameters(LayerKind kind) const {
  return on_one_gpu(*this, [&](const Layout& alone) { return layer_part(alone, kind); });
}

Parameters Transformer::embedding_parameters() const {
  return on_one_gpu(*this, [](const Layout& alone) { return embedding_part(alone); });
}

Parameters Transformer::head_parameters(bool beside_embedding) const {
  Transformer model = *this;
  model.tied = tied && beside_embedding;
  return on_one_gpu(model, [](const Layout& alone) { return head_part(alone); });
}

}  // namespace clustersim
