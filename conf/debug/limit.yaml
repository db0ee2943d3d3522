# @package _global_
# Three epochs of five batches.
defaults: [default, _self_]

trainer: { max_epochs: 3, limit_train_batches: 5 }
