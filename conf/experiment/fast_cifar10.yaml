# @package _global_
# CIFAR-10 with 1,000 labels, in minutes on a CPU.
defaults:
  - override /model: pooled_cnn
  - override /method: fixmatch
  - override /dataset: cifar10

trainer: { max_epochs: 12 }
steps_per_epoch: 400
batch: { labeled: 32, unlabeled: 64 }
optimizer: { schedule: cosine, weight_decay: 0.05 }
average: { decay: 0.99 }
ramp: { up: 0.3, down: 0.0 }
lambda: 0.2
margin: 1.0
loss: { scale: 5.0 }
augment: { shift: 3, noise: 0.0 }
