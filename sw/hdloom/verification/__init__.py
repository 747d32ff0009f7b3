"""Check a device against the NumPy reference."""
