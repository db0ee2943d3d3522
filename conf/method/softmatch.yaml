# @package _global_
method:
  name: softmatch
  _target_: ssl_graph.methods.softmatch.SoftMatch
  decay: 0.999 # of the running averages
  n_sigma: 2.0
  align: true # to equal class shares
