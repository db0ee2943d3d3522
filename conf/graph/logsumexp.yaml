name: logsumexp
_target_: ssl_graph.graphs.logsumexp.LogSumExpGraph
step_size: 0.1 # of the labeled update
decay: 0.9 # of the counts, in each step
temperature: 0.05
