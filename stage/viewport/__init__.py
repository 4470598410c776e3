"""What the 3D views show beside the scene."""
