"""The TrainableHD recipe, as published."""
