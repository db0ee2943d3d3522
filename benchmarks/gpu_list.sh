#!/usr/bin/env bash
# Everything that needs a GPU, in order. Run it again after an interruption: the long runs resume.
#   benchmarks/gpu_list.sh [tests] [paper_cifar10] [program_mnist] [fast] [finetune] [step] [paper_mnist]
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

job() { # NAME OVERRIDES…, in the background: one job leaves a card mostly idle.
  mkdir -p outputs/gpu-list
  "$python" train.py "${@:2}" seed=100 logger=csv hydra.run.dir="outputs/gpu-list/$1" \
    >"outputs/gpu-list/$1.log" 2>&1 &
}

paper_cifar10() {
  for graph in autoencoder none; do
    job "paper_cifar10-$graph" experiment=paper_cifar10 graph=$graph compile=true
  done
}

program_mnist() {
  for graph in autoencoder teacher; do
    job "program_mnist-$graph" experiment=program_mnist dataset.labels_per_class=2 graph=$graph compile=true
  done
}

fast() { # MNIST is not compiled: that alone would take most of a minute.
  job fast_mnist experiment=fast_mnist model.width=48 batch.labeled=16 batch.unlabeled=496 \
    trainer.max_epochs=14 propagation.every=800
  job fast_cifar10 experiment=fast_cifar10 model=wide_resnet batch.labeled=64 batch.unlabeled=448 \
    trainer.max_epochs=100 compile=true
}

finetune() { # The data folder holds eurosat/train and eurosat/test, with a folder for each class.
  job finetune experiment=finetune dataset=custom dataset.path="$SSL_GRAPH_DATA/eurosat" \
    dataset.labels_per_class=2
}

paper_mnist() {
  job paper_mnist experiment=paper_mnist compile=true
}

[ $# -gt 0 ] || set -- tests paper_cifar10 program_mnist fast finetune step paper_mnist
for part; do
  "$part"
  for process in $(jobs -p); do wait "$process"; done
done
