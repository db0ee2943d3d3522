# @package _global_
method:
  name: ict
  _target_: ssl_graph.methods.ict.ICT
  alpha: 0.2 # mixing shares come from Beta(alpha, alpha); 1 suits thousands of labels
  same_views: true # false: the student mixes views of its own, not the teacher's

loss:
  consistency_weight: ${loss.scale}
  consistency_ramp: true
