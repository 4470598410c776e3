"""Ground and plants that are made on demand, for what a sensor or a viewer sees."""
