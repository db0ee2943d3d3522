# @package _global_
# One step and one validation batch.
defaults: [default, _self_]

trainer: { fast_dev_run: true }
