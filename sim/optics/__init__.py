"""What comes back of a laser beam: reflectance, textures, water and glass, and weather."""
