"""Motion along waypoints, from trajectory files, and under live control."""
