"""Reading a recording. This needs neither Blender nor a ray back end."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, overload

import numpy as np

from ..base.errors import InputError, suggest
from ..base.files import StrPath
from ..formats.archives import NPZ_DAMAGE
from ..formats.png import decode_png
from ..geometry.poses import TimedPoses
from ..maps.georeference import Georeference
from ..samples.types import SAMPLE_TYPES, Sample
from . import layout
from .reading_tables import read_table, reading_in
from .trajectories import read_trajectory


class UnknownName(InputError, KeyError):
    """A recording has no such rig or sensor."""

    __str__ = InputError.__str__  # a KeyError would put the message in quotes


class Stream(Sequence[Any]):
    """The samples of one sensor, each a `Sweep`, a `Frame` or a `Reading`, read when asked for."""

    def __init__(self, root: Path, path: str, facts: Mapping[str, Any]) -> None:
        self.path = path
        self.kind: str = facts["kind"]
        self.rate_hz = float(facts["rate_hz"])
        self._root = root
        self._indices = range(facts["samples"])
        self._has_color = bool(facts.get("color_device"))
        self.is_table = "table" in facts
        # Release 0.1 did not name the type of its samples.
        earlier = "Reading" if self.is_table else "Frame" if "color_device" in facts else "Sweep"
        self.sample_type = SAMPLE_TYPES.get(facts.get("sample_type", earlier), Sample)
        self.facts = facts
        self.first_index = int(facts.get("first_index", 0))  # of a capture that began late
        self.rig = path.partition("/")[0]
        mount = facts.get("rig_from_sensor")
        self.mount: Any = None if mount is None else np.reshape(mount, (4, 4))  # unless it moves

    @cached_property
    def table(self) -> dict[str, np.ndarray]:
        """All the readings of an IMU, a gas sensor or the like, by column."""
        if not self.is_table:
            raise InputError(f"{self.path} is a {self.kind}, which has no table. Read its samples.")
        return read_table(self._root / layout.table_file(self.path), len(self))

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> list[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return [self._read(number) for number in self._indices[index]]
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.path} has the samples 0 to {len(self) - 1}, and no {index}.")
        return self._read(self._indices[index])

    def _read(self, index: int) -> Sample:
        if self.is_table:
            return reading_in(self.table, index)
        path = self._root / layout.sample_file(self.path, index)
        try:
            with path.open("rb") as stream:
                arrays = dict(np.load(stream, allow_pickle=False))
            if self._has_color:
                path = path.with_suffix(".png")
                arrays["color"] = decode_png(path.read_bytes())
        except FileNotFoundError:
            raise InputError(f"{path}: is missing. Repeat its 'run' to add it.") from None
        except (OSError, *NPZ_DAMAGE) as error:
            raise InputError(f"{path}: is damaged. Repeat its 'run', after 'verify'.") from error
        return self.sample_type(arrays)


class Recording(Mapping[str, Stream]):
    """The streams of a recording by "rig/sensor", with its manifest and trajectories."""

    def __init__(self, folder: Path, manifest: dict[str, Any] | None = None) -> None:
        self.folder = folder
        self.manifest = manifest or layout.read_manifest(folder)
        try:
            self.classes: dict[str, int] = dict(self.manifest["classes"])
            self.georeference = Georeference.from_json(self.manifest["georeference"])
            self.rigs: tuple[str, ...] = tuple(self.manifest["rigs"])
            sensors = self.manifest["sensors"].items()
            self._streams = {path: Stream(folder, path, facts) for path, facts in sensors}
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise InputError(
                f"{folder / layout.MANIFEST}: has a missing or wrong entry ({error}). "
                "Restore it, or record again."
            ) from None

    def trajectory(self, rig: str) -> TimedPoses:
        """The rig's true poses; `.at(times_s)` interpolates them."""
        if rig not in self.rigs:
            raise UnknownName(f"{self.folder}: has no rig '{rig}'. {suggest(rig, self.rigs)}")
        path = self.folder / layout.folder_of(rig) / layout.TRAJECTORY
        track, end_s = read_trajectory(path), self.manifest.get("settings", {}).get("duration_s", 0)
        if not len(track.times_s) or track.times_s[-1] < end_s - 1e-6:
            raise InputError(
                f"{path}: ends before the recording does. Restore it, or record again."
            )
        return track

    def __getitem__(self, path: str) -> Stream:
        if path not in self._streams:
            raise UnknownName(f"{self.folder}: has no sensor '{path}'. {suggest(str(path), self)}")
        return self._streams[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._streams)

    def __len__(self) -> int:
        return len(self._streams)

    def __repr__(self) -> str:
        return f"<Recording {str(self.folder)!r} with {', '.join(self)}>"


def open_recording(folder: StrPath) -> Recording:
    return Recording(Path(folder))
