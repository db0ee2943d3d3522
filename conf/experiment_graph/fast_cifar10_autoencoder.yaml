propagated_weight: 0.0 # the recipe trains the network on propagated labels already
