"""From label files to a label for each row.

`files.py` reads a file into a table, and `joining.py` turns that into a `LabelFile` (`lines.py`),
in which each line has its label and its row. On the way, `columns.py` and the task's `LabelParser`
find the labels, and one of three modules finds the rows: `checked.py` for files that we wrote,
`paths.py` if the data is a folder, and `keys.py` otherwise. `merging.py` then sets the files beside
the data's own labels.
"""
