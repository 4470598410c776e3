"""An OpenFOAM case: blockMesh, snappyHexMesh, and steady wind by simpleFoam with k-epsilon."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..geometry.bounds import bounds_of
from ..mesh.text_formats import ascii_stl
from ..mesh.textured import areas_of
from .estimates import mesh_cell_m
from .patches import BACKGROUND, Patch
from .repairing import Repair

FoamDict = Mapping[str, Any]

_VISCOSITY_M2_S, _TURBULENCE_INTENSITY = 1.5e-5, 0.1
_CELLS_ACROSS, _FINEST_LEVEL = 2, 4
_RUN = """#!/bin/sh
# Meshes the air and solves the wind. Each step writes a log.
set -e
CDPATH= cd -P -- "$(dirname -- "$0")"
: "${WM_PROJECT_DIR:=/usr/share/openfoam}"  # Debian's package sets none
export WM_PROJECT_DIR
folder=$PWD
# OpenFOAM refuses or misreads spaces, quotes and more in a path, so it gets a link to such a one.
case $PWD in *[!A-Za-z0-9_./+-]*)
  if [ "$OS" != Windows_NT ]; then
    links=$(mktemp -d /tmp/openfoam.XXXXXX)
    trap 'rm -f "$links/case"; rmdir "$links"' EXIT
    trap 'exit 1' HUP INT TERM
    folder=$links/case
    ln -s "$PWD" "$folder"
  fi
esac
step() {
  echo "$1"
  (cd / && "$@" -case "$folder") >"log.$1" 2>&1 || { tail -n 20 "log.$1"; exit 1; }
}
rm -rf constant/polyMesh [1-9]*
step blockMesh
step snappyHexMesh -overwrite
for patch in @OPENINGS@; do
  grep -qx " *$patch" constant/polyMesh/boundary ||
    { echo "The mesh has lost '$patch'. Export again with a smaller mesh cell."; exit 1; }
done
@POROUS@step checkMesh
grep -q "Mesh OK" log.checkMesh || echo "checkMesh has doubts: see log.checkMesh"
step simpleFoam
grep -q "solution converged" log.simpleFoam || echo "The wind has not settled: see log.simpleFoam"
step postProcess -func writeCellCentres -latestTime
"""


def write_case(repair: Repair, folder: Path) -> None:
    is_porous = repair.settings.foliage == "porous" and bool(len(repair.foliage_m))
    files = {**_meshing(repair), **_solving(repair), **(_porosity(repair) if is_porous else {})}
    script = _RUN.replace("@OPENINGS@", " ".join(_openings(repair)))
    texts = {
        **{name: _foam_file(name, table) for name, table in (files | _fields(repair)).items()},
        "constant/triSurface/air.stl": ascii_stl(repair.surface.groups()),
        "Allrun": script.replace("@POROUS@", "step topoSet\n" * is_porous),
    }
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    (folder / "Allrun").chmod(0o755)


def _foam_file(name: str, table: FoamDict) -> str:
    field = "volVectorField" if name == "0/U" else "volScalarField"
    kind = field if name.startswith("0/") else "dictionary"
    header = {"version": 2.0, "format": "ascii", "class": kind, "object": Path(name).name}
    return _entries({"FoamFile": header, **table})


def _openings(repair: Repair) -> dict[str, np.ndarray]:
    groups, patches = repair.surface.groups(), repair.surface.patches
    return {p.name: groups[p.name] for p in patches if p.kind in ("inlet", "outlet")}


def _finer_boxes(repair: Repair, cell_m: float) -> tuple[FoamDict, FoamDict]:
    """Returns the geometry and refinement regions that put a few cells across narrow openings."""
    boxes, regions = {}, {}
    for name, corners_m in _openings(repair).items():
        low_m, high_m = bounds_of(corners_m)
        width_m = areas_of(corners_m).sum() / (high_m - low_m).max()
        level = min(int(np.ceil(np.log2(_CELLS_ACROSS * cell_m / width_m))), _FINEST_LEVEL)
        if level > 1:  # the margin takes in a centre of the coarsest cells
            low_m, high_m = (low_m - cell_m / 2).tolist(), (high_m + cell_m / 2).tolist()
            boxes[f"near_{name}"] = {"type": "searchableBox", "min": low_m, "max": high_m}
            regions[f"near_{name}"] = {"mode": "inside", "levels": [[1e15, level]]}
    return boxes, regions


def _meshing(repair: Repair) -> dict[str, FoamDict]:
    settings, patches = repair.settings, repair.surface.patches
    low_m, high_m = bounds_of(repair.surface.corners_m)
    cell_m = mesh_cell_m(high_m - low_m, settings)
    counts = np.ceil((high_m - low_m) / cell_m + 0.5).astype(int)  # so that no face lies on a wall
    box_m = (low_m + high_m + cell_m * counts * [[-1], [1]]) / 2
    ring = ((0, 0), (1, 0), (1, 1), (0, 1))
    vertices = [[box_m[x, 0], box_m[y, 1], box_m[z, 2]] for z in (0, 1) for x, y in ring]
    regions = {
        patch.name: {
            "level": [0, 0] if patch.is_side else [1, 1],
            "patchInfo": {"type": "wall" if patch.kind == "wall" else "patch"},
        }
        for patch in patches
    }
    names = {patch.name: {"name": patch.name} for patch in patches}
    boxes, finer = _finer_boxes(repair, cell_m)
    return {
        "system/blockMeshDict": {
            "vertices": vertices,
            "blocks": ["hex", [*range(8)], counts.tolist(), "simpleGrading", [1, 1, 1]],
            "edges": [], "boundary": [],
            # OpenFOAM's own default is of the type empty, which makes the mesh two-dimensional.
            "defaultPatch": {"name": BACKGROUND, "type": "patch"},
        },
        "system/snappyHexMeshDict": {
            "castellatedMesh": "true", "snap": "true", "addLayers": "false",
            "geometry": {
                "air.stl": {"type": "triSurfaceMesh", "name": "air", "regions": names}, **boxes,
            },
            "castellatedMeshControls": {
                "maxLocalCells": 10**7, "maxGlobalCells": 2 * 10**7, "minRefinementCells": 0,
                "nCellsBetweenLevels": 1, "features": [], "resolveFeatureAngle": 30,
                "refinementSurfaces": {"air": {"level": [0, 0], "regions": regions}},
                "refinementRegions": finer, "locationInMesh": np.asarray(repair.inside_m).tolist(),
                "allowFreeStandingZoneFaces": "true",
            },
            "snapControls": {
                "nSmoothPatch": 3, "tolerance": 2, "nSolveIter": 30, "nRelaxIter": 5,
                "nFeatureSnapIter": 10, "implicitFeatureSnap": "true",
                "explicitFeatureSnap": "false", "multiRegionFeatureSnap": "false",
            },
            "addLayersControls": {
                "relativeSizes": "true", "layers": {}, "expansionRatio": 1.2,
                "finalLayerThickness": 0.5, "minThickness": 0.1,
            },
            "meshQualityControls": {
                "maxNonOrtho": 65, "maxBoundarySkewness": 3.9, "maxInternalSkewness": 3.9,
                "maxConcave": 80, "minVol": 1e-6 * cell_m**3, "minTetQuality": 1e-15,
                "minArea": -1, "minTwist": 0.02, "minDeterminant": 0.001, "minFaceWeight": 0.05,
                "minVolRatio": 0.01, "minTriangleTwist": -1, "nSmoothScale": 4,
                "errorReduction": 0.75,
            },
            "mergeTolerance": 1e-6,
        },
    }  # fmt: skip


def _solving(repair: Repair) -> dict[str, FoamDict]:
    iterations, transported = repair.settings.iterations, '"(U|k|epsilon)"'
    return {
        "system/controlDict": {
            "application": "simpleFoam", "startFrom": "startTime", "startTime": 0,
            "stopAt": "endTime", "endTime": iterations, "deltaT": 1, "writeControl": "timeStep",
            "writeInterval": iterations, "writeFormat": "ascii", "writePrecision": 9,
        },
        "system/fvSchemes": {
            "ddtSchemes": {"default": "steadyState"},
            "gradSchemes": {"default": "cellLimited Gauss linear 1"},
            "divSchemes": {
                "default": "none",
                "div(phi,U)": "bounded Gauss linearUpwind grad(U)",
                "div(phi,k)": "bounded Gauss upwind",
                "div(phi,epsilon)": "bounded Gauss upwind",
                "div((nuEff*dev2(T(grad(U)))))": "Gauss linear",
            },
            "laplacianSchemes": {"default": "Gauss linear limited 0.5"},
            "interpolationSchemes": {"default": "linear"},
            "snGradSchemes": {"default": "limited 0.5"},
        },
        "system/fvSolution": {
            "solvers": {
                "p": {
                    "solver": "GAMG", "smoother": "GaussSeidel", "tolerance": 1e-7, "relTol": 0.1,
                },
                transported: {
                    "solver": "smoothSolver", "smoother": "symGaussSeidel", "tolerance": 1e-8,
                    "relTol": 0.1,
                },
            },
            "SIMPLE": {"residualControl": {"p": 1e-2, transported: 1e-3}},
            "relaxationFactors": {"fields": {"p": 0.3}, "equations": {transported: 0.7}},
        },
        "constant/transportProperties": {"transportModel": "Newtonian", "nu": _VISCOSITY_M2_S},
        "constant/turbulenceProperties": {
            "simulationType": "RAS", "RAS": {"RASModel": "kEpsilon", "turbulence": "on"},
        },
    }  # fmt: skip


def _porosity(repair: Repair) -> dict[str, FoamDict]:
    """Returns the files of the foliage zone. Forchheimer's f is twice `drag_per_m`."""
    boxes = {"name": "foliage", "type": "cellSet", "action": "new", "source": "boxToCell"}
    zone = {"name": "foliage", "type": "cellZoneSet", "action": "new", "source": "setToCellZone"}
    corners = [" ".join(map(_value, box_m)) for box_m in repair.foliage_m.tolist()]
    axes = {"type": "axesRotation", "e1": [1, 0, 0], "e2": [0, 1, 0]}
    drag = {
        "selectionMode": "cellZone", "cellZone": "foliage", "type": "DarcyForchheimer",
        "d": [0, 0, 0], "f": [2 * repair.settings.drag_per_m] * 3,
        "coordinateSystem": {"type": "cartesian", "origin": [0, 0, 0], "coordinateRotation": axes},
    }  # fmt: skip
    source = {"type": "explicitPorositySource", "explicitPorositySourceCoeffs": drag}
    actions = [{**boxes, "boxes": corners}, {**zone, "set": "foliage"}]
    return {"system/topoSetDict": {"actions": actions}, "constant/fvOptions": {"foliage": source}}


def _fields(repair: Repair) -> dict[str, FoamDict]:
    settings, surface = repair.settings, repair.surface
    wind_m_s = [*settings.wind_m_s, 0] if settings.domain == "outdoors" else [0, 0, 0]
    inlet_m2 = areas_of(surface.corners_of("inlet")).sum()
    k = 1.5 * (_TURBULENCE_INTENSITY * (np.linalg.norm(wind_m_s) or settings.inlet_m_s)) ** 2
    epsilon = 0.09**0.75 * k**1.5 / (0.07 * np.sqrt(inlet_m2))

    def field(units: str, start: Any, **by_kind: Any) -> FoamDict:
        def condition(patch: Patch) -> FoamDict:
            entry = {"slip": "slip", **by_kind}[patch.kind]
            entry = {"type": entry} if isinstance(entry, str) else entry
            if entry["type"] == "surfaceNormalFixedValue" and patch.is_side:
                entry = {"type": "fixedValue"}
            return {**entry, "value": "$internalField"}

        conditions = {patch.name: condition(patch) for patch in surface.patches}
        return {
            "dimensions": f"[0 {units} 0 0 0 0]",
            "internalField": f"uniform {_value(start)}",
            "boundaryField": {'".*"': {"type": "slip"}, **conditions},
        }

    inflow = {"type": "surfaceNormalFixedValue", "refValue": f"uniform {-settings.inlet_m_s}"}
    outflow = {"type": "inletOutlet", "inletValue": "$internalField"}
    return {
        "0/U": field("1 -1", wind_m_s, wall="noSlip", inlet=inflow, outlet=outflow),
        "0/p": field("2 -2", 0, wall="zeroGradient", inlet="zeroGradient", outlet="fixedValue"),
        "0/k": field("2 -2", k, wall="kqRWallFunction", inlet="fixedValue", outlet=outflow),
        "0/epsilon": field(
            "2 -3", epsilon, wall="epsilonWallFunction", inlet="fixedValue", outlet=outflow
        ),
        "0/nut": field("2 -1", 0, wall="nutkWallFunction", inlet="calculated", outlet="calculated"),
    }


def _entries(table: FoamDict, indent: str = "") -> str:
    return "".join(
        f"{indent}{key}\n{indent}{_value(value, indent)}\n"
        if isinstance(value, Mapping)
        else f"{indent}{key} {_value(value, indent)};\n"
        for key, value in table.items()
    )


def _value(value: Any, indent: str = "") -> str:
    if isinstance(value, Mapping):
        return f"{{\n{_entries(value, indent + '    ')}{indent}}}"
    if isinstance(value, list):
        return f"({' '.join(_value(element, indent) for element in value)})"
    return f"{value:.9g}" if isinstance(value, float) else str(value)
