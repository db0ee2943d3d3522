# @package _global_
method:
  name: comatch
  _target_: ssl_graph.methods.comatch.CoMatch
  threshold: 0.95
  edge_threshold: 0.8
  alpha: 0.9 # the share of a row's own prediction, beside its neighbours' in the memory
  temperature: 0.2
  contrastive_weight: 1.0
  embedding: 64 # the width of the head's output
  memory: 640 # rows; the paper keeps five batches
