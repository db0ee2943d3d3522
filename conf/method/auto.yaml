# @package _global_
defaults:
  - override /features: raw
  - override /graph: none

lambda: null # There is no graph loss.

method:
  name: auto
  _target_: ssl_graph.AutoClassifier
  n_neighbors: 10
  class_shares: auto # from random labels; or null (unknown), equal, or a list in the classes' order
  estimators: [] # further classifiers, such as [{_target_: sklearn.svm.SVC}]
