"""Ground and plants that are made piece by piece, for what a sensor or a viewer sees."""
