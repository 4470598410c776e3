"""The objects and collections that plants and masts are instances of."""
