# @package _global_
method:
  name: pi
  _target_: ssl_graph.methods.pi.PiModel

loss:
  consistency_weight: ${loss.scale}
  consistency_ramp: true
