name: cnn13
_target_: ssl_graph.networks.cnn13.CNN13
dropout: 0.5
last_kernel: 3 # of the last two convolutions; 1 in the authors' released program
