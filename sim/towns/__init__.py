"""Towns from OpenStreetMap: reading its extracts, and the shapes of what they describe."""
