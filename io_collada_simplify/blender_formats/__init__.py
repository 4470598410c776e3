"""Prepares OBJ and glTF files for Blender's importers, which cannot find Gazebo's files."""
