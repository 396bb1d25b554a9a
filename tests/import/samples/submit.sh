#!/bin/bash
NODES=${NODES:-2}
cat <<JOB | sbatch --job-name eight
#!/bin/bash
#SBATCH --nodes=$NODES
#SBATCH --gres=gpu:h100:4
srun torchrun --nnodes \$SLURM_NNODES --nproc_per_node 4 pretrain_gpt.py \\
  --num-layers 12 --hidden-size 1024 --num-attention-heads 16 --vocab-size 32000 --bf16 \\
  --seq-length 2048 --micro-batch-size 2 --global-batch-size \$((SLURM_NNODES * 32))
JOB
