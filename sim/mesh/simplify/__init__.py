"""Simplifying meshes by collapsing their edges, with their textures, normals and colours."""
