"""The ground from elevation maps, with its imagery and land cover."""
