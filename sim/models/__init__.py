"""Models from CAD and robot files, as trees of nodes with meshes and materials."""
