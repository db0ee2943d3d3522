# @package _global_
dataset:
  name: custom
  _target_: ssl_graph.inputs.custom.custom
  path: ??? # a folder of images, a table or an array
  test_path: null # the same kind, with labels
  target_column: null # the column of a table, or of a label file, that holds the labels
  labels: null # a table of id and label
  minus_one_is_class: null # null: decided from the other labels
  folders_are_classes: null # null: unless dataset.labels names other classes
  scaling: auto # or columns, common (as for an embedding), none
  anonymize: true # false: identifiers count by their value, and so do rare n-grams and categories
  codes: [] # columns whose values only look like identifiers, such as [product, revenue]
  # How files are read: see docs/reference/reading.md. null is a guess, which the run reports.
  id_column: null # the key that label files are joined on; or row, row0
  text_columns: null # those that hold free text; or none
  ignore: [] # columns to leave out, such as [notes, "tmp_*"]
  sheet: null # of a workbook, by name
  header: null # its line, or none
  separator: null
  quotes: null # doubled, escaped or text
  encoding: null # of text that is not Unicode, such as cp1251
  unlabeled: null # further marks for no label, such as [unknown, "not:NA"]
  numbers_are_classes: null # true: even if they look like measurements
  match_case: null # true: labels that differ in case are different classes
  layout: null # of folders, such as split/class, or of an array, such as channels/length
  day_first: null # whether 01/02/2024 is in February
  whole_image: null # true: squeeze an image into a square, rather than crop it
  task: null # what a label means; null: one_class, unless one of the next two keys is true
  tags: null # true: a row may have several labels
  number: null # true: the label is a number
  tag_separator: null # between the tags in a cell, or space
  group: null # the column that says which rows belong together
  group_from: null # or a regular expression that finds that in a file's path
  by: null # columns, for whose groups `label` gives the classes' shares, such as [region, "day:month"]
  question: null # what is asked of each row. For text, an instruction-tuned model reads it
  themes: null # how many groups of similar rows `label` shows; null: by the number of rows
  find: null # the class that questions look for
  cost: null # of missing a row of a class, such as {spam: 5}
  image_size: 32 # pixels a side, for image files without features=pretrained
  labels_per_class: null # all
  validation_size: 0 # A user's few labels all serve training. A val/ folder takes its place.

trainer:
  max_epochs: 6

augment:
  normalize: per_channel
  strong: photographs
