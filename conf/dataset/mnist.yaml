# @package _global_
dataset:
  name: mnist
  _target_: ssl_graph.data.mnist.mnist
  labels_per_class: 10
  validation_size: null # a tenth of the training rows, at most 1,000

trainer:
  max_epochs: 15

augment:
  shift: 2
  rotate: 15.0
  scale: 0.15
  shear: 0.2
  border: repeat # a reflection would bring in stray strokes
