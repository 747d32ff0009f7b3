"""Schemas, records and their hypervectors."""
