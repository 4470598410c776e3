"""The scenario: all the settings of a scene, and the TOML file that holds them."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError
from .files import StrPath, read_text
from .labels import ClassId, ObjectLabel
from .maps.settings import TerrainSettings
from .rays import BACKENDS, CYCLES_DEVICES
from .sensors import RigSettings
from .settings import (
    Choice,
    Files,
    Flag,
    Integer,
    Number,
    Preset,
    Section,
    Sections,
    SettingError,
    Settings,
    Text,
    setting,
)
from .settings.declaration import require_distinct
from .settings.tables import from_table, with_paths
from .vegetation.settings import VegetationLayer

MAX_FILE_BYTES = 16 << 20


@dataclass(frozen=True, kw_only=True)
class Scenario(Settings):
    """Everything that makes a scene and a recording of it."""

    seed: int = setting(
        "Seed", Integer(0, 2**31 - 1), "Decides where plants stand, and all noise", 0
    )
    duration_s: float = setting("Duration", Number(0.001, 1e6, "s"), "How long to record", 1.0)
    backend: str = setting("Back End", Preset(BACKENDS), "What traces the rays", "auto")
    cycles_device: str = setting(
        "Cycles Device",
        Choice(CYCLES_DEVICES),
        "Where the back end cycles runs. With gpu, on any kind. A missing device is an error",
        "cpu",
    )
    ideal: bool = setting("Ideal", Flag(), "Makes every lidar ideal", False)
    scene: tuple[str, ...] = setting("Scene", Files(), "One .blend file to start from", ())
    ground: str = setting(
        "Ground",
        Text(),
        "An object of your own for plants and rigs to stand on, in place of the terrain",
        "",
    )
    terrain: TerrainSettings | None = setting(
        "Terrain", Section(TerrainSettings), "The ground, from maps", None
    )
    vegetation: tuple[VegetationLayer, ...] = setting(
        "Layers", Sections(VegetationLayer, most=64), "The layers of plants, in order", ()
    )
    rig: tuple[RigSettings, ...] = setting("Rigs", Sections(RigSettings), "The rigs", ())
    object: tuple[ObjectLabel, ...] = setting(
        "Objects",
        Sections(ObjectLabel, most=100_000),
        "Ids and classes for the scene's objects",
        (),
    )
    class_id: tuple[ClassId, ...] = setting(
        "Class Ids", Sections(ClassId, most=10_000), "Fixed numbers for classes", ()
    )

    def check(self) -> None:
        if len(self.scene) > 1:
            raise SettingError("scene", "names several files. Give one.")
        require_distinct("vegetation", (layer.name for layer in self.vegetation))
        require_distinct("rig", (rig.name for rig in self.rig))
        require_distinct("class_id", (entry.name for entry in self.class_id))


def load_scenario(path: StrPath) -> Scenario:
    """Reads and checks a scenario file. Its paths come back absolute."""
    path = Path(path)
    text = read_text(path, MAX_FILE_BYTES)
    if not text.strip():
        raise InputError(f"{path}: is empty. Start from the scenario that 'demo' leaves.")
    try:
        scenario = from_table(Scenario, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}. {_remedy(text, error)}") from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{path}: has a value that is nested too deeply or is too long. Lists go two deep."
        ) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return with_paths(scenario, lambda written: _resolve(written, path.absolute().parent))


def _resolve(written: str, folder: Path) -> str:
    if written.startswith("~/"):
        return str(Path(written).expanduser())
    if "\\" in written and not (folder / written).exists():
        written = written.replace("\\", "/")  # a scenario from Windows, run on a farm
    return str(folder / written)


def _remedy(text: str, error: Exception) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1].strip() if place else ""
    if "\xa0" in line:
        advice = "Replace its no-break space by a plain one."
    elif line.startswith("```"):
        advice = "Remove the Markdown fences."
    elif "\\" in line:
        advice = "Write paths with / or between single quotes."
    elif re.search(r"=\s*-?\d+,\d", line):
        advice = "Write numbers with a decimal point."
    elif re.search("[“”„]", line):
        advice = 'Use straight quotes (").'
    else:
        advice = "A line is a [table] or key = value, with text in quotes and commas in lists."
    return f"The line is {line[:80]!r}. {advice}" if line else advice
