#!/bin/bash
NGPU=4 MODULE=llama3 CONFIG=llama3_8b ./run_train.sh --training.steps 50 \
  --parallelism.tensor-parallel-degree 2 --compile.enable
