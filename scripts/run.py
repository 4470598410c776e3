"""Runs the command line in an unmodified Blender, with or without the extension installed:

    blender --background --python scripts/run.py -- COMMAND ...

Blender runs this file outside of any package, so it loads the enclosing package by its path.
"""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

ROOT = Path(__file__).resolve().parents[1]


def main() -> int:
    if "bpy" not in sys.modules:
        arguments = [word for word in sys.argv[1:] if word != "--"]
    else:
        arguments = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    package = _load_package()
    wheels = importlib.import_module(f"{package.__name__}.scripts.wheels")
    cli = importlib.import_module(f"{package.__name__}.scripts.cli")
    return int(cli.main(arguments, prepare=lambda: wheels.find_dependencies(ROOT)))


def _load_package() -> ModuleType:
    """Returns this copy of Sensorscape, which is imported unless it is the enabled extension."""
    for name, module in list(sys.modules.items()):
        if name.startswith("bl_ext.") and name.count(".") == 2 and name.endswith(".sensorscape"):
            if Path(module.__path__[0]).resolve() == ROOT:
                return module
            module.unregister()  # another release, whose properties would replace this copy's
    spec = importlib.util.spec_from_file_location("sensorscape", ROOT / "__init__.py")
    assert spec is not None and spec.loader is not None
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


if __name__ == "__main__":
    sys.exit(main())
