# @package _global_
# CIFAR-10 with 1,000 labels, in minutes on a CPU. Propagated labels do most of the work.
defaults:
  - override /model: pooled_cnn
  - override /propagation: patches
  - override /method: fixmatch
  - override /dataset: cifar10

trainer: { max_epochs: 8 }
steps_per_epoch: 400
batch: { labeled: 16, unlabeled: 80 }
optimizer: { schedule: cosine, weight_decay: 0.05 }
average: { decay: 0.99 }
ramp: { up: 0.3, down: 0.0 }
lambda: 0.2
margin: 1.0
loss: { scale: 10.0 }
augment: { shift: 3, noise: 0.0, strong_operations: 0 }

tuned:
  graph:
    autoencoder: { propagated_weight: 0.0 } # The network trains on propagated labels already.
  model:
    pooled_cnn: { width: 32 }
  propagation:
    patches: { every: 800, fixed_weight: 1.0, weight: 5.0, linear_weight: 0.3, sharpening: false }
