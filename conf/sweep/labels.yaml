# @package _global_
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.labels_per_class: 1,2,4,8,16,32
