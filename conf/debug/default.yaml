# @package _global_
# One epoch on the CPU, with a traceback at the operation that first makes a NaN.
defaults:
  - override /logger: csv

trainer: { max_epochs: 1, accelerator: cpu, devices: 1, strategy: auto, detect_anomaly: true }
compile: false
