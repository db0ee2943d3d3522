name: noisy_student
_target_: ssl_graph.methods.noisy_student.NoisyStudent
