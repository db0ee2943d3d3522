# @package _global_
# The paper's numbers of labels, for experiment=paper_mnist.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.labels_per_class: 2,5,10
