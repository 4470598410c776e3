"""Recordings in the formats that other programs read."""

# Each built-in format, and the module that registers it. A .blend stores the position.
BUILT_IN_EXPORTERS = {"rosbag2": ".rosbag2", "kitti": ".kitti", "coco": ".coco", "laz": ".laz"}
POINT_LAYOUTS = ("velodyne", "ouster", "livox")
