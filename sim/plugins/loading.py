"""Finding and importing plug-ins, in this process and in its workers."""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from traceback import extract_tb
from types import ModuleType
from typing import NamedTuple

from ..base.errors import SensorscapeError, warn

GROUPS = ("sensorscape.sensors", "sensorscape.exporters")
PACKAGE = __name__.removesuffix(".sim.plugins.loading")  # longer in a Blender extension
IS_EXTENSION = PACKAGE.startswith("bl_ext.")
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef, ast.Assign)


class PluginError(SensorscapeError):
    """A plug-in is declared wrongly, or its code has failed. Its own error is the cause."""


class PluginSource(NamedTuple):
    """Where a class is defined, so that a worker can load it too."""

    file: str
    name: str
    is_script: bool
    digest: str  # of the class's own code, so that a run does not resume after a change

    @classmethod
    def of(cls, plugin: type) -> "PluginSource":
        """Call this while the class's script runs, as Blender discards that module afterwards."""
        module = sys.modules.get(plugin.__module__)
        file = getattr(module, "__file__", None)
        is_script = plugin.__module__ == "__main__" or not getattr(module, "__spec__", None)
        try:
            digest = hashlib.sha256(inspect.getsource(plugin).encode()).hexdigest()
        except (OSError, TypeError):  # typed at a prompt
            digest = ""
        return cls(str(Path(file).absolute()) if file else "", plugin.__name__, is_script, digest)

    def load(self) -> type | None:
        """Returns the class, or None if its file is not on this machine or fails."""
        if not (file := Path(self.file)).is_file():
            return None
        load = partial(_run_definitions if self.is_script else _import_file, file)
        return getattr(_load(self.file, load), self.name, None)


def is_built_in(plugin: type) -> bool:
    return plugin.__module__.startswith(f"{PACKAGE}.")


@cache
def _pending_plugins() -> Iterator[tuple[str, Callable[[], object]]]:
    """Yields the name and the loader of each plug-in once, however often this is called."""
    for group in GROUPS:
        yield from ((point.value, point.load) for point in metadata.entry_points(group=group))
    for file in filter(None, os.environ.get("SENSORSCAPE_PLUGINS", "").split(os.pathsep)):
        yield file, partial(_import_file, Path(file).resolve(strict=False))


def load_plugins() -> None:
    """Imports the installed plug-ins. One that fails gives a warning, and spares the others."""
    for name, load in _pending_plugins():
        _load(name, load)


@contextmanager
def plugin_errors(plugin: type, title: str) -> Iterator[None]:
    """Turns a bug in a plug-in into a `PluginError` that names its file and line."""
    try:
        yield
    except Exception as error:
        if is_built_in(plugin) or isinstance(error, SensorscapeError | MemoryError):
            raise
        frames = extract_tb(error.__traceback__)
        callers = str(Path(__file__).parents[1]) + os.sep, "<"
        frame = next((f for f in frames if not f.filename.startswith(callers)), None)
        place = f" at {frame.filename}, line {frame.lineno}," if frame else ""
        raise PluginError(f"{title} failed{place} with {error!r}. Fix the plug-in.") from error


def _load(name: str, load: Callable[[], object]) -> object:
    # A plug-in may import this package by either name, and must not get a second copy of it.
    for alias in ("sensorscape", f"bl_ext.{Path(__file__).parents[3].name}.sensorscape"):
        sys.modules.setdefault(alias, sys.modules[PACKAGE])
    try:
        return load()
    except Exception as error:
        warn(f"The plug-in {name} cannot be loaded ({error!r}). Fix it or remove it.")
        return None


def _import_file(file: Path) -> ModuleType:
    """Imports a file under the name that its enclosing packages give it."""
    file.stat()  # a missing file is not to be mistaken for a module of its name
    root = next(folder for folder in file.parents if not (folder / "__init__.py").is_file())
    parts = file.relative_to(root).with_suffix("").parts
    if not IS_EXTENSION:
        sys.path += {str(root)} - set(sys.path)
    elif parts[0] not in sys.modules and (spec := PathFinder.find_spec(parts[0], [str(root)])):
        # Blender forbids an extension to change the search path, which all add-ons share.
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        assert spec.loader
        spec.loader.exec_module(module)
    return importlib.import_module(".".join(parts).removesuffix(".__init__"))


@cache
def _run_definitions(script: Path) -> ModuleType:
    """Runs a script up to its last class, and then only what defines something without a call.

    The rest of the script is what has started this worker, and must not run again.
    """
    tree = ast.parse(script.read_bytes())
    end = max((n for n, node in enumerate(tree.body) if isinstance(node, ast.ClassDef)), default=0)
    tree.body[end:] = filter(_only_defines, tree.body[end:])
    module = sys.modules["__sensorscape_script__"] = ModuleType("__sensorscape_script__")
    module.__file__ = str(script)
    sys.path.append(str(script.parent))
    exec(compile(tree, script, "exec"), vars(module))
    return module


def _only_defines(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign):
        return not any(isinstance(inner, ast.Call | ast.Name) for inner in ast.walk(node.value))
    return isinstance(node, _DEFINITIONS)
