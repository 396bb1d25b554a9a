compute_environment: LOCAL_MACHINE
distributed_type: FSDP
fsdp_config:
  fsdp_auto_wrap_policy: TRANSFORMER_BASED_WRAP
  fsdp_offload_params: false
  fsdp_sharding_strategy: HYBRID_SHARD
mixed_precision: bf16
num_machines: 2
num_processes: 16
use_cpu: false
