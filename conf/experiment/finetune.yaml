# @package _global_
# A pretrained model learns the surest labels of the frozen default, and labels the rest again.
defaults:
  - override /model: pretrained
  - override /propagation: pretrained
  - override /method: noisy_student

# For a CUDA device, a CPU with bfloat16, and any other CPU.
trainer:
  max_epochs: ${by_device:4,2,2}
  precision: ${by_device:auto,bf16-mixed,auto}
steps_per_epoch: ${by_device:500,100,100}
batch:
  labeled: 8
  unlabeled: ${by_device:56,24,24}
optimizer: { lr: 2.0e-3, schedule: cosine, weight_decay: 0.05 }
average: { decay: 0.95 }
ramp: { up: 0.3, down: 0.0 }
lambda: 0.2
loss: { scale: 1.0 }
augment:
  { normalize: none, noise: 0.0, flip: true, shift: 4, scale: 0.15, strong: photographs, strong_operations: 1, cutout: 0.3, token_dropout: 0.2 }

tuned:
  graph:
    autoencoder: { propagated_weight: 0.0 } # The teacher has learned better ones.
  model:
    pretrained:
      size: ${by_device:224,112,112}
      train: ${by_device:all,6,6}
      layers: 4
  propagation:
    pretrained:
      every: ${steps_per_epoch}
      features:
        size: ${oc.select:model.size,null}
