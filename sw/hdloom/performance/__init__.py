"""Estimate cycle counts without simulation."""
