ENV_VARS:
  CUDA_DEVICE_MAX_CONNECTIONS: 1
MODEL_ARGS:
  --num-layers: 12
  --hidden-size: 1024
  --num-attention-heads: 16
  --vocab-size: 32000
  --position-embedding-type: rope
  --tensor-model-parallel-size: ${TP:-2}
  --sequence-parallel: true
  --use-distributed-optimizer: false
  --seq-length: 2048
  --micro-batch-size: 2
  --global-batch-size: 64
  --data-path: ${DATA_PATH}/web
  --bf16: true
