name: sgd
lr: 0.1 # the maximum
momentum: 0.9
final_momentum: ${.momentum}
nesterov: false
weight_decay: 3.0e-4
schedule: cosine # or constant, fixmatch or ramp, as for adam
warm_up: 0.0 # the share of the run over which the rate rises linearly, before the schedule starts
cosine_end: 0.0 # where a cosine schedule ends, as a share of lr
