"""Exports recordings to the formats that other programs read."""

# The module that registers each built-in format. A .blend stores the position, so add at the end.
BUILT_IN_EXPORTERS = {"rosbag2": ".rosbag2", "kitti": ".kitti", "coco": ".coco", "laz": ".laz"}
POINT_LAYOUTS = ("velodyne", "ouster", "livox")
BAG_STORAGES = ("mcap", "sqlite3")  # as `ros2 bag` names them
