"""The GPU back end: a two-level BVH, traced by a compute shader through wgpu."""
