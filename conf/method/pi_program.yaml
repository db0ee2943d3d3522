# @package _global_
method:
  name: pi_program
  _target_: ssl_graph.methods.pi_program.ProgramPi

loss:
  consistency_weight: ${loss.scale}
  consistency_ramp: true
