# @package _global_
method:
  name: freematch
  _target_: ssl_graph.methods.freematch.FreeMatch
  decay: 0.999 # of the averages behind the thresholds
  fairness: 0.001

loss: { consistency_weight: 1.0, consistency_ramp: false }
