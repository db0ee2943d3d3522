name: ict
_target_: ssl_graph.methods.ict.ICT
alpha: 1.0 # mixing shares come from Beta(alpha, alpha)
same_views: true # false: the student mixes views of its own, not the teacher's
