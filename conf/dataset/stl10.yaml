# @package _global_
dataset:
  name: stl10
  _target_: ssl_graph.data.stl10.stl10
  labels_per_class: 100
  validation_size: null # a tenth of the labeled rows, at most 1,000
  unlabeled: true # add the 100,000 unlabeled images, which take 2.8 GB

trainer:
  max_epochs: 15

augment:
  normalize: per_channel
  shift: 8
  flip: true
  strong: photographs
