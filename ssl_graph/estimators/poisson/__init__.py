"""Poisson learning on a graph of nearest neighbours."""

from ssl_graph.old_names import moved_from

__getattr__ = moved_from(__name__)
