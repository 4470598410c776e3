"""What a sensor gives at one tick of its clock, from a simulation or from disk."""
