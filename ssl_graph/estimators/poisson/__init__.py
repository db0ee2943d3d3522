"""Poisson learning on a graph of nearest neighbours."""
