"""Maps that derive from the triangles of a scene, and plans through them."""
