name: small_cnn
_target_: ssl_graph.networks.small_cnn.SmallCNN
width: 24
dropout: 0.3
