# @package _global_
method:
  name: freematch
  _target_: ssl_graph.methods.freematch.FreeMatch
  decay: 0.999 # of the averages behind the thresholds
  warm_up: 10 # after n steps, the decay is at most (1 + n)/(warm_up + n). null is the paper's
  fairness: 0.001
