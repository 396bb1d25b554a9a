base_model: NousResearch/Meta-Llama-3.1-8B-Instruct
model_type: AutoModelForCausalLM
load_in_8bit: false
load_in_4bit: true
plugins:
  - axolotl.integrations.cut_cross_entropy.CutCrossEntropyPlugin
datasets:
  - path: chats.jsonl
    type: chat_template
val_set_size: 0
adapter: qlora
lora_model_dir:
lora_r: 32
lora_alpha: 16
lora_target_modules:
lora_target_linear: true
sequence_len: 4096
sample_packing: true
pad_to_sequence_len: true
micro_batch_size: 2
gradient_accumulation_steps: 4
max_steps: 300
optimizer: paged_adamw_8bit
bf16: auto
fp16:
gradient_checkpointing: true
flash_attention: true
save_steps: 100
deepspeed:
fsdp:
fsdp_config:
