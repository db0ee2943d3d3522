name: teacher
_target_: ssl_graph.graphs.teacher.TeacherGraph
