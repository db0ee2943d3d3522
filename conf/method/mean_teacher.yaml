# @package _global_
method:
  name: mean_teacher
  _target_: ssl_graph.methods.mean_teacher.MeanTeacher

loss:
  consistency_weight: ${loss.scale}
  consistency_ramp: true
