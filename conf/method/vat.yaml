# @package _global_
method:
  name: vat
  _target_: ssl_graph.methods.vat.VAT
  epsilon: 2.0 # the length of the change to a row, after normalisation
  xi: 0.01 # the length of the trial change; the paper's 1e-6 is lost to rounding
  iterations: 1 # of the search for the worst direction
  entropy: 0.0 # the weight of entropy minimisation; 1 gives the paper's VAT+EntMin

loss: { consistency_weight: 1.0, consistency_ramp: true }
