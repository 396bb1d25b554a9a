model_name_or_path: Qwen/Qwen3-4B
attn_implementation: flash_attention_2
dataset_name: tickets
max_length: 2048
packing: true
per_device_train_batch_size: 4
gradient_accumulation_steps: 2
max_steps: 1000
save_strategy: "no"
fsdp_config:
  xla: false
