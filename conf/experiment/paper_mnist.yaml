# @package _global_
# Kang et al. (2020) on MNIST, with 100 labels.
defaults:
  - override /model: cnn13
  - override /method: pi
  - override /dataset: mnist

dataset: { labels_per_class: 10 }
trainer: { max_epochs: 300 }
steps_per_epoch: 600
batch: { labeled: all, unlabeled: 100 }
optimizer: { lr: 1.0e-4 }
lambda: 0.4
margin: 1.0
loss: { scale: 100.0, pairs: half, graph_rows: unlabeled }
augment: { normalize: per_image, shift: 0, rotate: 0.0, scale: 0.0, shear: 0.0 }

tuned:
  method:
    ict: { alpha: 1.0, same_views: true }
  graph:
    autoencoder:
      with_student: false
      hidden: [300, 300]
      code: 15
      input_dropout: 0.9
      lr: 1.0e-4
      propagated_weight: 0.0
