# @package _global_
# Four steps on a stand-in for a GPU, which finds tensors that were left on the CPU.
defaults: [default, _self_]

trainer: { stand_in_device: true, limit_train_batches: 4, detect_anomaly: false }
