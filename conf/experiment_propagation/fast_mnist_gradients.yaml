features: { upright: true }
class_shares: equal
weight: 5.0 # or the noise of the few labeled rows would swamp the gradient
