### model
model_name_or_path: Qwen/Qwen2.5-7B-Instruct

### method
stage: sft
do_train: true
finetuning_type: lora
lora_rank: 16
lora_target: q_proj,k_proj,v_proj,o_proj
deepspeed: configs/ds_z3_config.json

### data
dataset: tickets
template: qwen
cutoff_len: 4096

### train
per_device_train_batch_size: 2
gradient_accumulation_steps: 8
num_train_epochs: 1.0
bf16: true
save_steps: 200
save_only_model: true
