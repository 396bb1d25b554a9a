# Part of the run_config.yaml that Megatron-Bridge saves with a checkpoint.
checkpoint:
  async_save: true
  most_recent_k: 4
  save: /results/moe
  save_interval: 500
  save_optim: false
comm_overlap: null
dataset:
  data_parallel_size: 8
  reset_attention_mask: false
  seq_length: 4096
ddp:
  bucket_size: 40000000
  data_parallel_sharding_strategy: optim_grads_params
  grad_reduce_in_fp32: true
  overlap_grad_reduce: true
  overlap_param_gather: true
  use_megatron_fsdp: false
mixed_precision:
  bf16: true
  fp8: e4m3
  fp8_recipe: blockwise
model:
  _target_: megatron.bridge.models.gpt_provider.GPTModelProvider
  add_bias_linear: false
  attention_backend: {_args_: [5], _name_: auto}
  attention_dropout: 0.0
  cpu_offloading: false
  cpu_offloading_num_layers: 1
  cross_entropy_loss_fusion: true
  cuda_graph_impl: none
  expert_model_parallel_size: 8
  ffn_hidden_size: 6144
  fp8_recipe: tensorwise
  gated_linear_unit: true
  hidden_dropout: 0.0
  hidden_size: 2048
  kv_channels: 128
  moe_ffn_hidden_size: 768
  moe_flex_dispatcher_backend: deepep
  moe_grouped_gemm: true
  moe_layer_freq: 1
  moe_router_topk: 8
  moe_token_dispatcher_type: flex
  normalization: RMSNorm
  num_attention_heads: 32
  num_layers: 48
  num_moe_experts: 128
  num_query_groups: 4
  pipeline_model_parallel_layout: null
  pipeline_model_parallel_size: 4
  position_embedding_type: rope
  qk_layernorm: true
  recompute_granularity: null
  recompute_modules: [core_attn]
  seq_length: 4096
  share_embeddings_and_output_weights: false
  tensor_parallel_num_weight_shards: 1
  vocab_size: 151936
optimizer:
  exp_avg_dtype: {_call_: false, _target_: torch.bfloat16}
  exp_avg_sq_dtype: {_call_: false, _target_: torch.bfloat16}
  optimizer: adam
  use_distributed_optimizer: true
  use_precision_aware_optimizer: true
peft: null
train:
  global_batch_size: 256
  manual_gc: true
  micro_batch_size: 1
  train_iters: 1000
