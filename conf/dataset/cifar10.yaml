# @package _global_
dataset:
  name: cifar10
  _target_: ssl_graph.data.cifar.cifar10
  labels_per_class: 100
  validation_size: null # a tenth of the training rows, at most 1,000

trainer:
  max_epochs: 15

augment:
  normalize: per_channel
  shift: 2
  flip: true
  strong: photographs
