name: mlp
_target_: ssl_graph.networks.mlp.MLP
widths: [256, 128]
dropout: 0.2
