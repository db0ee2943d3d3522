# @package _global_
# Kang et al. (2020) on SVHN, with 1,000 labels.
defaults:
  - override /model: cnn13
  - override /method: mean_teacher
  - override /dataset: svhn

dataset: { labels_per_class: 100 }
trainer: { max_epochs: 300 }
steps_per_epoch: 730
batch: { labeled: 50, unlabeled: 50 }
optimizer: { lr: 3.0e-3 }
lambda: 0.2 # 0.8 with 250 labels
margin: 0.5
loss: { scale: 100.0, pairs: half, graph_rows: all }
average: { decay: 0.999, ramp_up_decay: 0.99 }
augment: { normalize: per_image, shift: 2, rotate: 0.0, scale: 0.0, shear: 0.0 }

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
