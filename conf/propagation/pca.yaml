defaults:
  - /features@features: pca # fixed features, on which the first propagation runs alone
  - _self_

every: 400 # steps between propagations
fixed_weight: 0.5 # of the fixed features in later ones, beside the network's at 1
weight: 1.0 # of the cross-entropy towards the propagated labels
smoothing: 0.1
surest: 1.0 # the share of each class whose labels are trained on
n_neighbors: 7
class_shares: null # for the first propagation: unknown; or "equal", or a list in the classes' order
linear_weight: 0.0 # the share of logistic regression in each propagated label
sharpening: true # it does harm where classes overlap
