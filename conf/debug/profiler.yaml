# @package _global_
# Where an epoch's time goes.
defaults: [default, _self_]

trainer: { profiler: simple, detect_anomaly: false }
