"""Accuracy metrics, hold-out evaluation and plots."""
