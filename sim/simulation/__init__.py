"""The scenario, and the simulation that runs it."""
