"""Towns as objects: one for each building, with procedural materials."""
