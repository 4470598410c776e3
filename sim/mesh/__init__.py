"""Triangle meshes: file formats, primitives, spatial queries and voxels."""
