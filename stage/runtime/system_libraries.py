"""The system libraries that the bpy wheel needs, and the command that installs them.

`bootstrap.py` loads this on any Python from 3.8, before anything is installed.
"""

from __future__ import annotations

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable

_INSTALLERS = ("apt-get install -y", "dnf install -y", "zypper install -y", "pacman -S --needed")

# For each library, its package for each of the installers above.
FOR_BLENDER = {
    "libX11.so.6": ("libx11-6", "libX11", "libX11-6", "libx11"),
    "libXext.so.6": ("libxext6", "libXext", "libXext6", "libxext"),
    "libXrender.so.1": ("libxrender1", "libXrender", "libXrender1", "libxrender"),
    "libXfixes.so.3": ("libxfixes3", "libXfixes", "libXfixes3", "libxfixes"),
    "libXi.so.6": ("libxi6", "libXi", "libXi6", "libxi"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon", "libxkbcommon0", "libxkbcommon"),
    "libSM.so.6": ("libsm6", "libSM", "libSM6", "libsm"),
    "libICE.so.6": ("libice6", "libICE", "libICE6", "libice"),
    "libGL.so.1": ("libgl1", "libglvnd-glx", "libglvnd", "libglvnd"),
    "libexpat.so.1": ("libexpat1", "expat", "libexpat1", "expat"),  # for rasterio
}
# The outside programs that tests and benchmarks compare against need these too.
FOR_BENCHMARKS = {
    "libusb-1.0.so.0": ("libusb-1.0-0", "libusb1", "libusb-1_0-0", "libusb"),
    "libEGL.so.1": ("libegl1", "libglvnd-egl", "libglvnd", "libglvnd"),
    "libgomp.so.1": ("libgomp1", "libgomp", "libgomp1", "gcc-libs"),
}


def install_advice(libraries: Iterable[str]) -> str:
    """Returns the missing libraries with the command that installs them, or "" if all load."""
    names = [name for name in libraries if sys.platform == "linux" and not _loads(name)]
    if not names:
        return ""
    installer = next((i for i, line in enumerate(_INSTALLERS) if shutil.which(line.split()[0])), 0)
    packages = dict.fromkeys({**FOR_BLENDER, **FOR_BENCHMARKS}[name][installer] for name in names)
    as_root = "" if os.geteuid() == 0 else "sudo "
    return (
        f"These system libraries are missing: {', '.join(names)}. Install them with:\n"
        f"  {as_root}{_INSTALLERS[installer]} {' '.join(packages)}"
    )


def _loads(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True
