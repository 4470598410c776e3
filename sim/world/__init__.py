"""What a simulation asks of a scene, and the ids by which it tells objects apart."""
