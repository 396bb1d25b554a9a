# A NeMo 2 recipe, written out by NeMo-Run.
data:
  global_batch_size: 256
  micro_batch_size: 2
  seq_length: 4096
model:
  _target_: nemo.collections.llm.gpt.model.llama.LlamaModel
  config:
    _target_: nemo.collections.llm.gpt.model.llama.Llama31Config8B
    seq_length: 131072
    tensor_model_parallel_size: 1
optim:
  config:
    bf16: true
    use_distributed_optimizer: true
trainer:
  devices: 8
  num_nodes: 2
  max_steps: 500
  plugins:
    precision: bf16-mixed
    grad_reduce_in_fp32: false
  strategy:
    _target_: nemo.lightning.MegatronStrategy
    context_parallel_size: 2
    tensor_model_parallel_size: 2
    sequence_parallel: true
    ddp:
      overlap_grad_reduce: true
      overlap_param_gather: false
