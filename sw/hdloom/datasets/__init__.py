"""Read labelled and unlabelled samples from files, and split them."""
