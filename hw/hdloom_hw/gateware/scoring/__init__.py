"""Computation of class scores and labels from hypervectors."""
