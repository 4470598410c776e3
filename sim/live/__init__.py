"""What the live server and its clients share."""
