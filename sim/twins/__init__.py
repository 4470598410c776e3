"""The twin of a surveyed forest: a scene of plants that scans like the real place."""
