"""Exports camera frames as COCO instance annotations, with run-length encoded masks."""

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
                    frame = job.read(camera, index)
                    name = layout.sample_file(camera.path, index, ".png")
                    if "color" in frame:
                        write_whole(draft / "images" / name, encode_png(frame["color"]))
                    width, height = frame.size_px
                    image = {"file_name": name.as_posix(), "width": width, "height": height}
                    source = {"sensor": camera.path, "time_s": frame.time_s}
                    images.append({"id": len(images) + 1, **image, **source})
                    for annotation in _annotations(frame):
                        count += 1
                        if osm_id := job.recording.osm_ids.get(annotation["instance_id"]):
                            annotation["osm_id"] = osm_id
                        entry = json.dumps({"id": count, "image_id": len(images), **annotation})
                        stream.write(f"{',' if count > 1 else ''}\n{entry}".encode())
            classes, credit = job.recording.classes.items(), job.recording.credit
            rest = {
                "images": images,
                "categories": [{"id": n, "name": name, "supercategory": ""} for name, n in classes],
                "info": {"description": f"Recorded with Sensorscape {VERSION}"},
                "licenses": [{"id": 1, "name": credit, "url": ""}] if credit else [],
            }
            stream.write(f"\n], {json.dumps(rest)[1:]}\n".encode())


def _keep_cameras_with_ids(job: ExportJob) -> None:
    passes = {camera.path: set(camera[0]) for camera in job.streams if len(camera)}
    usable = [path for path, names in passes.items() if names >= {"instance", "semantic"}]
    if not usable:
        raise InputError(
            f"{job.recording.folder}: coco needs the passes instance and semantic. Record them."
        )
    for path, names in passes.items():
        if path not in usable:
            warn(f"Camera '{path}' is left out, as it lacks the pass instance or semantic.")
        elif "color" not in names:
            warn(f"Camera '{path}' has no colour, so its annotations come without pictures.")
    job.streams = [camera for camera in job.streams if camera.path in usable]


def _annotations(frame: Frame) -> Iterator[dict[str, Any]]:
    """Yields an annotation for each class of each instance. Runs go down the columns."""
    width, height = frame.size_px
    keys = (frame["instance"].astype(np.uint64) << np.uint64(32) | frame["semantic"]).T.ravel()
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    runs = np.column_stack([starts, np.append(starts[1:], len(keys))])
    order = np.argsort(keys[starts], kind="stable")
    distinct, firsts = np.unique(keys[starts][order], return_index=True)
    for key, mask in zip(distinct.tolist(), np.split(runs[order], firsts[1:]), strict=True):
        if key >> 32:
            left, top = np.divmod(mask[:, 0], height)
            right, bottom = np.divmod(mask[:, 1] - 1, height)
            wraps = (left != right).any()  # a run goes on in the next column
            low, high = (0, height - 1) if wraps else (int(top.min()), int(bottom.max()))
            counts = np.trim_zeros(np.diff(mask.ravel(), prepend=0, append=len(keys)), "b")
            yield {
                "category_id": key % 2**32,
                "instance_id": key >> 32,
                "bbox": [int(left[0]), low, int(right[-1] - left[0]) + 1, high - low + 1],
                "area": int(np.diff(mask).sum()),
                "iscrowd": 0,
                "segmentation": {"size": [height, width], "counts": _encode_runs(counts)},
            }


def _encode_runs(counts: np.ndarray) -> str:
    """Returns run lengths as COCO's compressed text.

    Lengths from the fourth on are stored as differences, in signed groups of five bits.
    """
    values = np.append(counts[:3], counts[3:] - counts[1:-2])
    groups = values[:, None] >> 5 * np.arange(7)
    has_more = (groups < -16) | (groups > 15)
    is_written = np.roll(has_more, 1, axis=1) | (np.arange(7) == 0)
    return bytes((48 + (groups & 31) + 32 * has_more)[is_written].astype(np.uint8)).decode()
