# @package _global_
method:
  name: mixmatch
  _target_: ssl_graph.methods.mixmatch.MixMatch
  alpha: 0.75 # mixing shares come from Beta(alpha, alpha)
  temperature: 0.5
  views: 2 # of each unlabeled row

loss: { consistency_weight: 75.0, consistency_ramp: true }
