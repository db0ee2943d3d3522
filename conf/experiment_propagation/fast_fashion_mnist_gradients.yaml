every: 800
fixed_weight: 1.0
weight: 5.0
linear_weight: 0.3
sharpening: false
