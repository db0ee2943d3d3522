# @package _global_
# The paper's numbers of labels, for experiment=paper_cifar10.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.labels_per_class: 100,200,400
