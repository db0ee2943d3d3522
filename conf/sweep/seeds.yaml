# @package _global_
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      seed: 100,101,102,103,104
