name: sgd
lr: 0.1 # the maximum
momentum: 0.9
final_momentum: ${.momentum}
nesterov: false
weight_decay: 3.0e-4
schedule: cosine # or ramp: lr times w(t)
cosine_end: 0.0 # where a cosine schedule ends, as a share of lr
