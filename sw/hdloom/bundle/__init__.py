"""Create a self-contained directory for deploying a model to an offline board."""
