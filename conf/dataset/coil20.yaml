# @package _global_
dataset:
  name: coil20
  _target_: ssl_graph.data.coil.coil20
  labels_per_class: 4
  validation_size: null # a tenth of the training rows, at most 1,000
  size: 32 # pixels a side

trainer:
  max_epochs: 10

augment:
  normalize: per_channel
  shift: 2
  strong: photographs
