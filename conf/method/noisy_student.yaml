# @package _global_
method:
  name: noisy_student
  _target_: ssl_graph.methods.noisy_student.NoisyStudent

loss:
  consistency_weight: ${loss.scale}
  consistency_ramp: true
