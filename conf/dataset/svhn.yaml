# @package _global_
dataset:
  name: svhn
  _target_: ssl_graph.data.svhn.svhn
  labels_per_class: 100
  validation_size: null # a tenth of the training rows, at most 1,000

trainer:
  max_epochs: 15

augment:
  shift: 2
  rotate: 10.0
  scale: 0.1
