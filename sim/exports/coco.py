"""COCO's instance annotations, with masks as run lengths."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..base.errors import InputError, warn
from ..base.files import whole_file, whole_folder, write_whole
from ..base.version import VERSION
from ..formats.png import encode_png
from ..recording import layout
from ..samples.types import Frame
from .registry import Exporter, ExportJob, register_exporter


@register_exporter
class CocoExporter(Exporter):
    name = "coco"
    sample_types = (Frame,)

    def write(self, job: ExportJob) -> None:
        _keep_cameras_with_ids(job)
        images: list[dict[str, Any]] = []
        count = 0
        # A forest has thousands of annotations a frame, so they are never all in memory.
        with whole_folder(job.out) as draft, whole_file(draft / "annotations.json") as stream:
            stream.write(b'{"annotations": [')
            for camera in job.streams:
                for index in range(len(camera)):
                    frame, name = (
                        job.read(camera, index),
                        layout.sample_file(camera.path, index, ".png"),
                    )
                    if "color" in frame:
                        write_whole(draft / "images" / name, encode_png(frame["color"]))
                    width, height = frame.size_px
                    images.append(
                        {"id": len(images) + 1, "file_name": name.as_posix(), "width": width,
                         "height": height, "sensor": camera.path, "time_s": frame.time_s}
                    )  # fmt: skip
                    for annotation in _annotations(frame):
                        count += 1
                        entry = json.dumps({"id": count, "image_id": len(images), **annotation})
                        stream.write(f"{',' if count > 1 else ''}\n{entry}".encode())
            classes = job.recording.classes.items()
            rest = {
                "images": images,
                "categories": [{"id": n, "name": name, "supercategory": ""} for name, n in classes],
                "info": {"description": f"Recorded with Sensorscape {VERSION}"},
                "licenses": [],
            }
            stream.write(f"\n], {json.dumps(rest)[1:]}\n".encode())


def _keep_cameras_with_ids(job: ExportJob) -> None:
    passes = {camera.path: set(camera[0]) for camera in job.streams if len(camera)}
    usable = [path for path, own in passes.items() if own >= {"instance", "semantic"}]
    if not usable:
        raise InputError(
            f"{job.recording.folder}: coco needs the passes instance and semantic. Record them."
        )
    for path, own in passes.items():
        if path not in usable:
            warn(f"Camera '{path}' is left out, as it lacks the pass instance or semantic.")
        elif "color" not in own:
            warn(f"Camera '{path}' has no colour, so its annotations come without pictures.")
    job.streams = [camera for camera in job.streams if camera.path in usable]


def _annotations(frame: Frame) -> Iterator[dict[str, Any]]:
    """One for each class of each instance. Runs go down the columns."""
    width, height = frame.size_px
    keys = (frame["instance"].astype(np.uint64) << np.uint64(32) | frame["semantic"]).T.ravel()
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    runs = np.column_stack([starts, np.append(starts[1:], len(keys))])
    order = np.argsort(keys[starts], kind="stable")
    distinct, firsts = np.unique(keys[starts][order], return_index=True)
    for key, own in zip(distinct.tolist(), np.split(runs[order], firsts[1:]), strict=True):
        if key >> 32:
            (left, top), (right, bottom) = (
                np.divmod(own[:, 0], height),
                np.divmod(own[:, 1] - 1, height),
            )
            low, high = (
                (0, height - 1) if (left != right).any() else (int(top.min()), int(bottom.max()))
            )
            counts = np.trim_zeros(np.diff(own.ravel(), prepend=0, append=len(keys)), "b")
            yield {
                "category_id": key % 2**32,
                "instance_id": key >> 32,
                "bbox": [int(left[0]), low, int(right[-1] - left[0]) + 1, high - low + 1],
                "area": int(np.diff(own).sum()),
                "iscrowd": 0,
                "segmentation": {"size": [height, width], "counts": _packed(counts)},
            }


def _packed(counts: np.ndarray) -> str:
    """COCO's text: from the fourth on as differences, in signed groups of five bits."""
    values = np.append(counts[:3], counts[3:] - counts[1:-2])
    groups = values[:, None] >> 5 * np.arange(7)
    goes_on = (groups < -16) | (groups > 15)
    is_written = np.roll(goes_on, 1, axis=1) | (np.arange(7) == 0)
    return bytes((48 + (groups & 31) + 32 * goes_on)[is_written].astype(np.uint8)).decode()
