"""From a scenario to a scene, and from a scene to a simulation."""
