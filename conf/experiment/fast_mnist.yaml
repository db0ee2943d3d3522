# @package _global_
# MNIST in minutes on a CPU, down to one label a class. Propagated labels do most of the work.
defaults:
  - override /model: pooled_cnn
  - override /propagation: gradients
  - override /method: noisy_student
  - override /dataset: mnist

trainer: { max_epochs: 6 }
steps_per_epoch: 400
batch: { labeled: 8, unlabeled: 120 }
optimizer: { schedule: cosine, weight_decay: 0.05 }
average: { decay: 0.98 }
ramp: { up: 0.2, down: 0.0 }
lambda: 0.2
margin: 1.0
loss: { scale: 10.0, consistency_weight: 1.0 }
augment:
  normalize: per_image
  border: repeat
  rotate: 15.0
  scale: 0.15
  shear: 0.2
  noise: 0.0
  strong_operations: 0 # so the strong view only adds Cutout

tuned:
  graph:
    autoencoder: { propagated_weight: 0.0 } # The network trains on propagated labels already.
  propagation:
    gradients:
      features: { upright: true }
      class_shares: equal
      weight: 5.0 # or the noise of the few labeled rows would swamp the gradient
