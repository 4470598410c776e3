"""Recordings in the formats that other programs read."""

FORMATS = ("rosbag2", "kitti", "coco", "laz")  # a .blend stores the position, so new ones go last
POINT_LAYOUTS = ("velodyne", "ouster", "livox")
