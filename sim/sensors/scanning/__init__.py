"""What a lidar is made of: where its beams point and when, and what comes back."""
