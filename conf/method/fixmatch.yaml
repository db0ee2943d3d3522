# @package _global_
method:
  name: fixmatch
  _target_: ssl_graph.methods.fixmatch.FixMatch
  threshold: 0.95
  align_to: null # distribution alignment: "equal", or a list of the class shares
  align_decay: 0.99
