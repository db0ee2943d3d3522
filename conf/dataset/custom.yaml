# @package _global_
dataset:
  name: custom
  _target_: ssl_graph.inputs.custom.custom
  path: ??? # a folder of images, a table or an .npz
  test_path: null # the same kind, with labels
  target_column: null # the column of a table that holds its labels
  labels: null # a table of id and label
  minus_one_is_class: null # null: decided from the other labels
  folders_are_classes: null # null: unless dataset.labels names other classes
  image_size: 32 # pixels a side, for image files without features=pretrained
  labels_per_class: null # all
  validation_size: 0 # A user's few labels all serve training. A val/ folder takes its place.

trainer:
  max_epochs: 6

augment:
  normalize: per_channel
  strong: photographs
