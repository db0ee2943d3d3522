"""What a label means. Each task is a package here, and `task.py` says what it offers."""

# The tasks that have a flag of `label` and `serve`, with its help. The flag is a key of `Reading`.
FLAGS = {
    "tags": "a row may have several labels. For a column each, give --target 'a,b' or 'tag_*'",
    "number": "the label is a number, such as a rating or a price",
}
