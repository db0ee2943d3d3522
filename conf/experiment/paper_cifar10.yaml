# @package _global_
# Kang et al. (2020) on CIFAR-10, with 4,000 labels. With 1,000: loss.scale=10 method.alpha=0.2
defaults:
  - override /model: cnn13
  - override /method: ict
  - override /dataset: cifar10

dataset: { labels_per_class: 400 }
trainer: { max_epochs: 300 }
steps_per_epoch: 450
batch: { labeled: 100, unlabeled: 100 }
optimizer: { lr: 3.0e-3 }
lambda: 0.2
margin: 0.5
loss: { scale: 100.0, pairs: half, graph_rows: unlabeled }
augment: { normalize: per_channel, shift: 2, flip: true }

tuned:
  method:
    ict: { alpha: 1.0, same_views: true }
  graph:
    autoencoder:
      with_student: true
      hidden: [500]
      code: 100
      input_dropout: 1.0
      lr: 1.0e-4
      propagated_weight: 0.0
