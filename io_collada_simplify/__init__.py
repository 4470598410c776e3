"""COLLADA files and Gazebo models: reading, writing, and simplifying them in place."""
