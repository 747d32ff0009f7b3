"""Preference profiles, recommendations and explanations."""
