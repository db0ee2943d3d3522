# @package _global_
# Fashion-MNIST with 100 labels, in minutes on a CPU. Propagated labels do most of the work.
defaults:
  - override /model: pooled_cnn
  - override /propagation: gradients
  - override /method: noisy_student
  - override /dataset: fashion_mnist

trainer: { max_epochs: 6 }
steps_per_epoch: 400
batch: { labeled: 8, unlabeled: 88 }
optimizer: { schedule: cosine, weight_decay: 0.05 }
average: { decay: 0.98 }
ramp: { up: 0.2, down: 0.0 }
lambda: 0.2
margin: 1.0
loss: { scale: 10.0, consistency_weight: 1.0 }
augment: { shift: 1, noise: 0.0, strong_operations: 0 }

tuned:
  graph:
    autoencoder: { propagated_weight: 0.0 } # The network trains on propagated labels already.
  propagation:
    gradients: { every: 800, fixed_weight: 1.0, weight: 5.0, linear_weight: 0.3, sharpening: false }
