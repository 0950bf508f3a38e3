"""Depth, potentials, the graph cut and learning. Arrays in, arrays out."""
