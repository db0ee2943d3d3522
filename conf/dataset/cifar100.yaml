# @package _global_
dataset:
  name: cifar100
  _target_: ssl_graph.data.cifar.cifar100
  labels_per_class: 25
  validation_size: null # a tenth of the training rows, at most 1,000

trainer:
  max_epochs: 15

augment:
  normalize: per_channel
  shift: 2
  flip: true
  strong: photographs
