name: pi
_target_: ssl_graph.methods.pi.PiModel
