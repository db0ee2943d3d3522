# @package _global_
dataset:
  name: mnist
  _target_: ssl_graph.data.mnist.mnist
  labels_per_class: 10
  validation_size: null # a tenth of the training rows, at most 1,000

trainer:
  max_epochs: 25

batch: { labeled: 16, unlabeled: 112 }
loss: { scale: 70.0 }
margin: 1.5

augment:
  shift: 2
  rotate: 10.0
  scale: 0.1
  shear: 0.15
  border: repeat # a reflection would bring in stray strokes
