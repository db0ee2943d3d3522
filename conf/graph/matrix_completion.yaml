name: matrix_completion
_target_: ssl_graph.graphs.matrix_completion.MatrixCompletionGraph
shrinkage: 0.05 # the weight of the nuclear norm, relative to a class's singular value
iterations: 10 # 5 are enough where half of a batch is labeled
