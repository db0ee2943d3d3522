# @package _global_
method:
  name: flexmatch
  _target_: ssl_graph.methods.flexmatch.FlexMatch
  threshold: 0.95
  warm_up: true # thresholds stay low while most rows have never been above it
