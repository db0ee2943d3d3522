defaults:
  - /features@features: pretrained # The blend of method=auto labels the rows, on these.
  - _self_

every: 400
fixed_weight: 1.0
weight: 1.0
smoothing: 0.1
surest: 0.7
n_neighbors: 10
class_shares: null
