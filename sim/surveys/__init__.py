"""Real lidar surveys: reading them, finding their ground, and comparing two clouds."""
