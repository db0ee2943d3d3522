# @package _global_
method:
  name: pseudo_label
  _target_: ssl_graph.methods.pseudo_label.PseudoLabel
  threshold: 0.95

loss: { consistency_weight: 1.0, consistency_ramp: true }
