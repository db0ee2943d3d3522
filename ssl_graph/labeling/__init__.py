"""A labeling session: labels across rounds, the next questions, and how good the result is."""
