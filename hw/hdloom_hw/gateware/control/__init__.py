"""Registers, job sequencing and model loading."""
