# @package _global_
defaults:
  - override /features: raw
  - override /graph: none

lambda: null # There is no graph loss.

method:
  name: logsumexp
  _target_: ssl_graph.LogSumExpClassifier
  step_size: 0.1
  unlabeled_step_size: 0.003
  temperature: 0.05
  n_passes: 20
