"""Runs KISS-ICP on an exported bag of a flight among trunks, with and without the points' times."""

import numpy as np

import sensorscape as ss
from sensorscape.sim.geometry.poses import pose
from sensorscape.sim.rays import Batch, Mesh

from .flights import flight, ground_m, write_flight
from .worlds import StillWorld, simulate


def woods(seed):
    x, y = np.meshgrid(*[np.arange(-50.0, 120)] * 2)
    cells = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    ground = Mesh.of(np.dstack([x, y, ground_m(x, y)]), cells + np.array([0, 1, 171, 0, 171, 170]))
    around = np.arange(12) * np.pi / 6
    rim = [(0.3 * np.cos(a), 0.3 * np.sin(a), z) for a in around for z in (-2, 14)]
    trunk = Mesh.of(rim, (2 * np.arange(12)[:, None] + np.array([0, 2, 1, 1, 2, 3])) % 24)
    places = np.random.default_rng(seed).uniform(-50, 120, (700, 2))
    places = places[np.linalg.norm(places[:, None] - flight()[::10, 1:3], axis=2).min(axis=1) > 2]
    placed = np.array([pose((*place, 0))[:3] for place in [(0, 0), *places]], np.float32)
    ids = np.arange(1, len(placed) + 1, dtype=np.uint32)
    return StillWorld(Batch(ground, placed[:1], ids[:1]), Batch(trunk, placed[1:], ids[1:]))


def final_errors_m(folder, seed=0, model="os1_128", duration_s=11.5):
    """Returns the odometry's final error with times and without, and the flight's length."""
    from kiss_icp.config import KISSConfig
    from kiss_icp.datasets.rosbag import RosbagDataset
    from kiss_icp.kiss_icp import KissICP

    lidar = ss.LidarSettings(name="top", model=model, columns=512)
    path = {"waypoints_m": (), "trajectory": write_flight(folder / "flight.csv")}
    ss.record(simulate(woods(seed), seed, duration_s, lidar=[lidar], **path), folder / "recording")
    ss.export(folder / "recording", "rosbag2", folder / "bag")

    config = KISSConfig()
    config.data.max_range, config.mapping.voxel_size = 40.0, 1.0
    config.registration.convergence_criterion = 1e-3
    timed, untimed, bag = (
        KissICP(config),
        KissICP(config),
        RosbagDataset(folder / "bag", "/rig/top/points"),
    )
    for index in range(len(bag)):
        points, times = bag[index]
        timed.register_frame(points, times)
        untimed.register_frame(points, np.zeros(0))

    # With times its pose is that of a sweep's end. Without, the middle is the fairest.
    track = ss.open_recording(folder / "recording").trajectory("rig")
    errors_m = []
    for odometry, share in ((timed, 1), (untimed, 0.5)):
        first, last = track.at(np.array([0, duration_s - 0.1]) + 0.1 * share)
        errors_m.append(np.linalg.norm((first @ odometry.last_pose - last)[:3, 3]))
    return *errors_m, np.linalg.norm(np.diff(track.matrices[:, :3, 3], axis=0), axis=1).sum()
