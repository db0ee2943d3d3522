# @package _global_
defaults:
  - override /features: pca
  - override /graph: none

lambda: null # There is no graph loss.

method:
  name: poisson
  _target_: ssl_graph.PoissonClassifier
  n_neighbors: 10
  class_shares: auto # from random labels; or null (unknown), equal, or a list in the classes' order
  linear_weight: 0.0 # the share of logistic regression in each prediction
