#!/usr/bin/env bash
# One experiment of Kang et al. (2020). It writes tables and figures to outputs/claims/NAME, and
# continues if it was stopped. Further arguments are overrides.
#   benchmarks/paper_claims.sh basis | graph_accuracy | completion | ablation | autoencoder | grid
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-.venv/bin/python}
name=${1:-}
out=outputs/claims/$name
shift || true

short_mnist=(dataset=mnist trainer.max_epochs=8 batch.unlabeled=48)
seeds=seed=100,101,102

status=0
sweep() { # A failed job, which exits with 1, still leaves a report that names it.
  "$python" train.py -m logger=csv hydra.sweep.dir="$out" "$@" || status=$?
  [ $status -le 1 ] || exit $status
}

case $name in
basis)
  exec "$python" benchmarks/basis_learning.py --out "$out" "$@"
  ;;
graph_accuracy)
  "$python" train.py dataset=mnist seed=100 logger=csv hydra.run.dir="$out" "$@"
  ;;
completion) # With every label in each batch, as in the paper: completion has no other memory.
  shared=(dataset=mnist batch.labeled=all batch.unlabeled=100 trainer.max_epochs=5 "$seeds")
  sweep "${shared[@]}" graph=plain_autoencoder "$@"
  sweep "${shared[@]}" graph=matrix_completion graph.iterations=5 "$@"
  ;;
ablation)
  sweep "${short_mnist[@]}" method=pi,mean_teacher,ict graph=none,teacher,plain_autoencoder $seeds "$@"
  ;;
autoencoder) # A search, so on the tuning seeds: one setting at a time, beside the teacher's graph.
  for setting in graph=teacher graph=plain_autoencoder graph.input_dropout=0.5,1.0 graph.code=50 \
    graph.lr=0.0001,0.01 loss.mu=0.1; do
    sweep "${short_mnist[@]}" dataset.validation_size=10000 "$setting" seed=0,1 "$@"
  done
  ;;
grid)
  sweep sweep=lambda_margin trainer.max_epochs=3 seed=100,101 "$@"
  ;;
*)
  sed -n '2,4s/^# //p' "$0" >&2
  exit 2
  ;;
esac
"$python" -m ssl_graph report "$out"
exit $status
