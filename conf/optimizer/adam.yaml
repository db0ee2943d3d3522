name: adam
lr: 6.0e-3 # the maximum
momentum: 0.9 # β1
final_momentum: 0.5 # reached along the ramp-down
weight_decay: 0.0 # decoupled as in AdamW; it spares gains and biases
# ramp is lr times w(t). The others: constant, cosine, and fixmatch, which is cos(7π/16 · progress).
schedule: ramp
warm_up: 0.0 # the share of the run over which the rate rises linearly, before the schedule starts
cosine_end: 0.0 # where a cosine schedule ends, as a share of lr
