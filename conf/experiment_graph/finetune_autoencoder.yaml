propagated_weight: 0.0 # The teacher has learned better ones.
