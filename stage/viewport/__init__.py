"""What the 3D views show in addition to the scene."""
