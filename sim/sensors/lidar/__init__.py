"""The lidar: its scan patterns, presets, calibration files and echoes."""
