"""What lies on the ground of a town: roads, paths, bridges and water."""
