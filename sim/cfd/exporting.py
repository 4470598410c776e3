"""A repair as files: its surface, an OpenFOAM case and a GADEN project."""

from pathlib import Path

import numpy as np

from ..base.errors import warn
from ..base.files import StrPath, whole_folder, write_whole
from ..gas.concentration.grid import FREE
from ..gas.gaden.text_grids import OCCUPANCY
from ..gas.simulator.projects import CONFIGURATION, write_environment
from ..mesh.stl import binary_stl
from ..mesh.text_formats import ascii_stl, obj_text
from .occupancy import gaden_surface, occupancy
from .openfoam import write_case
from .repairing import Repair

CASE, PROJECT, LEAK = "openfoam", "gaden", "leak.toml"


def export_cfd(repair: Repair, folder: StrPath) -> list[str]:
    """Into a new or empty folder. Gives the names of what it holds then."""
    with whole_folder(Path(folder)) as draft:
        groups = repair.surface.groups()
        write_whole(draft / "surface.stl", binary_stl(repair.surface.corners_m))
        write_whole(draft / "patches.stl", ascii_stl(groups))
        write_whole(draft / "surface.obj", obj_text(groups))
        if repair.inside_m is not None:
            _write_air(repair, draft)
        return sorted(entry.name for entry in draft.iterdir())


def _write_air(repair: Repair, draft: Path) -> None:
    missing = {"inlet", "outlet"} - {patch.kind for patch in repair.surface.patches}
    if missing:
        warn(
            f"The air touches no {' and no '.join(sorted(missing))}, so there is no OpenFOAM "
            "case. Name the objects or materials that cover its openings in inlets and outlets."
        )
    else:
        write_case(repair, draft / CASE)
    (grid, states), surface = occupancy(repair), gaden_surface(repair).without_empty_patches()
    centres_m = grid.low_m + grid.cell_m * (np.argwhere(states == FREE)[:, ::-1] + 0.5)
    wanted_m = repair.settings.seed_m or np.append(centres_m.mean(axis=0)[:2], grid.low_m[2])
    source_m = centres_m[np.linalg.norm(centres_m - wanted_m, axis=1).argmin()].round(6).tolist()
    is_wall = {patch.name: patch.kind == "wall" for patch in surface.patches}
    files = {name: binary_stl(corners_m) for name, corners_m in surface.groups().items()}
    walls, outlets = (
        {n: own for n, own in files.items() if is_wall[n] == side} for side in (True, False)
    )
    write_environment(draft / PROJECT, grid, states, walls, outlets, source_m)
    lines = [
        f"source_m = {source_m}",
        *(
            f"{key} = {[f'{PROJECT}/cad_models/{name}.stl' for name in models]}"
            for key, models in (("walls", walls), ("outlets", outlets))
        ),
        f'occupancy = "{PROJECT}/{CONFIGURATION}/{OCCUPANCY}"',
        "wind_m_s = [0, 0, 0]" if missing else f'wind = "{CASE}"',
    ]
    write_whole(draft / LEAK, "\n".join([*lines, ""]))
