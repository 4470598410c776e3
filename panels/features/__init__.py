"""The panels of the scene's features, with a module for each of `FEATURE_NAMES`."""
