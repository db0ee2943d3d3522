# @package _global_
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      lambda: 0.2,0.4,0.6,0.8,1.0
      margin: 0.5,1.0
