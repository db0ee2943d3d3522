#!/usr/bin/env bash
# Everything that needs a GPU, in order. Run it again after an interruption: the long runs resume.
#   benchmarks/gpu_list.sh [tests] [step] [paper_mnist] [fast_mnist] [fast_cifar10]
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
export PYTHONPATH=.${PYTHONPATH:+:$PYTHONPATH}
"$python" -c 'import torch; print(torch.cuda.get_device_name(), "torch", torch.__version__)'

tests() {
  "$python" -m pytest -q -m gpu -n 8 tests/test_gpu.py
}

step() {
  local bench=("$python" benchmarks/step.py experiment=paper_mnist --steps 25 --turns 3 --workers 4)
  "${bench[@]}"
  "${bench[@]}" compile=true --methods pi
}

experiment() {
  "$python" train.py experiment="$1" "${@:2}" seed=100 logger=csv hydra.run.dir="outputs/gpu-list/$1"
}

paper_mnist() {
  experiment paper_mnist compile=true
}

fast_mnist() { # Not compiled: that alone would take most of a minute.
  experiment fast_mnist model.width=48 batch.labeled=16 batch.unlabeled=496 \
    trainer.max_epochs=14 propagation.every=800
}

fast_cifar10() {
  experiment fast_cifar10 model=wide_resnet batch.labeled=64 batch.unlabeled=448 \
    trainer.max_epochs=100 compile=true
}

[ $# -gt 0 ] || set -- tests step paper_mnist fast_mnist fast_cifar10
for part; do "$part"; done
