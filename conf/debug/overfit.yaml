# @package _global_
# The same three batches, again and again.
defaults: [default, _self_]

trainer: { max_epochs: 20, overfit_batches: 3 }
