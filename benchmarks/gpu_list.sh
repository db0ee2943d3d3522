#!/usr/bin/env bash
# Everything that needs a GPU, in order. Run it again after an interruption: the long run resumes.
#   benchmarks/gpu_list.sh [tests] [step] [paper_mnist]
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

paper_mnist() {
  "$python" train.py experiment=paper_mnist seed=100 compile=true logger=csv \
    hydra.run.dir=outputs/gpu-list/paper_mnist
}

[ $# -gt 0 ] || set -- tests step paper_mnist
for part; do "$part"; done
