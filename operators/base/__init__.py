"""What operators build on, and those that edit any list of settings."""
