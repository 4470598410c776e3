#!/usr/bin/env bash
# Installs this clone into Windows' Python under Wine, and runs tests there.
#
#   scripts/test_under_wine.sh [--blender 4.5] [ARGUMENTS FOR PYTEST]
#
# It needs Wine (on Debian: apt install wine wine64 binutils), micromamba and 3 GB. Without arguments it runs
# the tests that are listed at its end.
set -euo pipefail
cd "$(dirname "$0")/.."

blender=5.2
if [[ ${1-} == --blender ]]; then
  blender=${2-}
  shift 2 || true
fi
case $blender in
  5.2) python=3.13 ;;
  4.5) python=3.11 ;;
  *) echo "error: --blender is '$blender'. Use 5.2 or 4.5." >&2 && exit 2 ;;
esac
for program in wine ld micromamba; do
  command -v $program >/dev/null || { echo "error: $program is missing. Install it." >&2 && exit 1; }
done

folder=$(realpath -m "${SENSORSCAPE_ENVIRONMENTS:-.venv}")/wine-$blender
export WINEPREFIX=$folder/wine WINEDEBUG=-all
# NumPy needs Microsoft's C runtime, which comes with this Python. Wine's WMI (wbemprox) crashes Python.
export WINEDLLOVERRIDES="ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b"
WINEDLLOVERRIDES+=";wbemprox,mscoree,mshtml,winedbg.exe="
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
# Python fails to start under Wine if its streams are files, so they are pipes.
windows_python() { true | wine "$folder/python/python.exe" "$@" 2>&1 | cat; }
trap 'wineserver --kill 2>/dev/null || true' EXIT # ends only what runs in this WINEPREFIX

# pip evaluates markers for this machine, so what depends on the system or on Python is named here.
requirements=$(python3 - <<PYTHON
import tomllib
project = tomllib.load(open("pyproject.toml", "rb"))["project"]
names = project["dependencies"] + project["optional-dependencies"]["test"]
print("bpy==$blender.*", "colorama", "pip", *(n for n in names if not n.startswith("bpy")), sep="\n")
PYTHON
)
if [[ $requirements != "$(cat "$folder/installed.txt" 2>/dev/null)" ]]; then
  rm -rf "$folder"
  mkdir -p "$folder"
  wine winecfg -v win10
  micromamba create -q -y -p "$folder/python" --platform win-64 -c conda-forge "python=$python"
  python3 -m pip install -q --upgrade --no-compile --no-warn-conflicts --only-binary=:all: \
    --platform win_amd64 --python-version "$python" \
    --target "$folder/python/Lib/site-packages" -r <(echo "$requirements")
  echo "$requirements" >"$folder/installed.txt"
fi

# Wine 8 lacks two calls of Windows 10. Libraries in Rust, such as lazrs, need the first for random
# numbers. Python copies files without the second if it does not find it.
echo "EXPORTS ProcessPrng = advapi32.SystemFunction036" >"$folder/random.def"
ld -m i386pep --shared --entry 0 -o "$folder/python/bcryptprimitives.dll" "$folder/random.def"
echo "import _winapi; vars(_winapi).pop('CopyFile2', None)" >"$folder/python/Lib/site-packages/wine.pth"

# Windows' pip installs the wheel, and checks that its dependencies are there. An unchanged wheel is
# not installed again, which keeps the compiled kernels.
sources=$(git ls-files --cached --others --exclude-standard -- . ':!tests' ':!docs' ':!benchmarks')
digest=$(xargs -d '\n' sha256sum <<<"$sources" 2>/dev/null | sha256sum || true)
if [[ $digest != "$(cat "$folder/installed.sha256" 2>/dev/null)" ]]; then
  rm -rf "$folder/source" "$folder"/*.whl
  mkdir "$folder/source"
  tar --create --ignore-failed-read --files-from=- <<<"$sources" | tar --extract -C "$folder/source"
  python3 -m pip wheel -q --no-deps --wheel-dir "$folder" "$folder/source"
  windows_python -m pip uninstall -q -y sensorscape
  windows_python -m pip install -q --no-index --no-compile --no-warn-script-location "$folder"/*.whl
  echo "$digest" >"$folder/installed.sha256"
fi

tests=(
  tests/scripts/test_windows.py
  tests/scripts/test_commands.py::test_doctor_finds_all_well
  tests/test_stored_files.py
  tests/sim/base
  tests/sim/formats
  tests/sim/recorder/test_recorder.py
  tests/sim/exports/test_exports.py
  tests/sim/maps/test_remote.py::test_heights_arrive_in_place_and_then_come_from_the_cache
  tests/stage/files/test_scenario_files.py
  tests/remote/test_connections.py
)
# Blender 5 reads pictures and OBJ files through memory placeholders, which Wine 8 lacks.
[[ $blender != 4.5 ]] || tests+=(
  tests/stage/scenes/test_odd_names.py::test_the_saved_scenario_and_the_packed_scene_record_alike
  tests/stage/scenes/test_odd_names.py::test_every_export_takes_them
  tests/stage/models/test_models.py::test_a_model_of_any_format_stands_where_the_scenario_says
  tests/stage/gas/test_gas.py::test_a_look_plays_after_saving_moving_and_reopening
  tests/stage/gas/test_gas.py::test_a_volume_is_never_stale_when_its_files_names_come_round
)
(($#)) || set -- -m "not judge" "${tests[@]}"
windows_python -P -m pytest -p no:cacheprovider "$@"
