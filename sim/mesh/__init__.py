"""Triangle meshes as files, as models and as cells."""
