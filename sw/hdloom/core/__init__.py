"""Definitions shared by the hardware and the software: sizes, memory layouts and the integer model."""
