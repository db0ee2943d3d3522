"""Classifiers, their layers, and the autoencoder."""
