"""Reading OpenStreetMap extracts into points, lines and areas with tags."""
