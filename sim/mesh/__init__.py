"""Triangle meshes as files and as cells."""
