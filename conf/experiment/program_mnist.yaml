# @package _global_
# MNIST with 100 labels as the authors' program trains it, where that departs from the supplement.
defaults:
  - paper_mnist
  - override /method: pi_program

center_logits: true
ramp: { losses_up: 0.1 } # 30 of 300 epochs

tuned:
  graph:
    autoencoder: { label_weight: 0.5 } # averaged over all 200 rows, of which 100 have a label
  model:
    cnn13: { last_kernel: 1 }
