# @package _global_
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      margin: 0.5,1.0
