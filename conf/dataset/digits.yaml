# @package _global_
dataset:
  name: digits
  _target_: ssl_graph.data.digits.digits
  labels_per_class: 5
  validation_size: null # a tenth of the training rows, at most 1,000

trainer:
  max_epochs: 6

augment:
  rotate: 10.0
  scale: 0.1
  shear: 0.1
