# @package _global_
method:
  name: uda
  _target_: ssl_graph.methods.uda.UDA
  threshold: 0.8
  temperature: 0.4
  annealing: null # of the training signal: linear, exp or log
