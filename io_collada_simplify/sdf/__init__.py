"""Reading Gazebo's SDF models and worlds."""
