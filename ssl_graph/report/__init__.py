"""Figures and the page, from the files of a run or a sweep."""
