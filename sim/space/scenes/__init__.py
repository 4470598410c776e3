"""Maps that are derived from the triangles of a scene, and plans through them."""
