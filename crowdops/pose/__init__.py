"""Boxes, symmetry, consensus and ICP. Arrays in, arrays out."""
