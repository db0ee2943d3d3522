name: mean_teacher
_target_: ssl_graph.methods.mean_teacher.MeanTeacher
