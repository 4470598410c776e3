"""Running a simulation into a recording, and verifying the result."""
