# @package _global_
# The paper's numbers of labels, for experiment=paper_svhn.
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset.labels_per_class: 25,50,100
