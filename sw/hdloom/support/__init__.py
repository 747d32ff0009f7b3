"""Utilities with no knowledge of models or hardware."""
