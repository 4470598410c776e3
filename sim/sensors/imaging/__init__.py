"""What a camera is made of: its lens, and the passes that take more than one ray a pixel."""
