"""The default recipe, with its hyperparameter search."""
