"""Simulated devices for the driver."""
