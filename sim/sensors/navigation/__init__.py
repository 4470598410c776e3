"""The IMU, the magnetometer and the GNSS receiver."""
