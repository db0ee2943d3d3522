name: pooled_cnn
_target_: ssl_graph.networks.pooled_cnn.PooledCNN
width: 16
