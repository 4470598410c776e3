"""Reads Gazebo's SDF models and worlds."""
