# NeMo 1, as its launcher takes it.
run:
  name: eight
trainer:
  num_nodes: 4
  devices: 8
  precision: bf16
  max_steps: 2000
  val_check_interval: 250
exp_manager:
  name: ${training.run.name}
  checkpoint_callback_params:
    save_top_k: 3
    model_parallel_size: ${multiply:${training.model.tensor_model_parallel_size}, 1}
model:
  mcore_gpt: True
  micro_batch_size: 1
  global_batch_size: 128
  tensor_model_parallel_size: 2
  pipeline_model_parallel_size: 2
  virtual_pipeline_model_parallel_size: 4
  sequence_parallel: True
  encoder_seq_length: ${.data.seq_length}
  num_layers: 32
  hidden_size: 4096
  ffn_hidden_size: 14336
  num_attention_heads: 32
  num_query_groups: 8
  hidden_dropout: 0.0
  attention_dropout: 0.0
  normalization: rmsnorm
  bias: False
  activation: fast-swiglu
  position_embedding_type: rope
  share_embeddings_and_output_weights: False
  tokenizer:
    library: huggingface
    type: meta-llama/Meta-Llama-3-8B
  activations_checkpoint_granularity: null
  activations_checkpoint_method: block
  activations_checkpoint_num_layers: 0
  fp8: False
  fp8_hybrid: True  # Only the format, should fp8 be on.
  optim:
    name: distributed_fused_adam
    lr: 2e-4
    bucket_cap_mb: 125
    grad_sync_dtype: bf16
    overlap_grad_sync: True
    overlap_param_sync: True
  data:
    seq_length: 8192
    data_prefix: [1.0, "${data_dir}/web"]
