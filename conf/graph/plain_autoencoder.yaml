# The autoencoder on the paper's matrix, without propagated labels.
defaults: [autoencoder, _self_]

name: plain_autoencoder
propagated_weight: 0.0
