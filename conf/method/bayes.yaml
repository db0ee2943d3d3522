# @package _global_
defaults:
  - override /features: raw
  - override /graph: none

lambda: null # There is no graph loss.

method:
  name: bayes
  _target_: ssl_graph.BayesClassifier
  step_size: 0.1
  temperature: 0.05
  n_passes: 20
