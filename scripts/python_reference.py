"""Generates the Python reference from signatures and Google-style docstrings.

`python scripts/bootstrap.py docs` writes it to docs/python-reference.md. Signatures are read from
the source, because evaluated annotations differ between versions of Python and NumPy.
"""

import ast
import importlib
import inspect
import re
import sys
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ..remote.client import proxies
from ..sim.settings import Settings, declared
from .reference import key_table, sections

_PACKAGE = __package__.removesuffix(".scripts")
_TITLES = {"": "Add-on", "base": "Errors", "cfd": "CFD", "io_collada_simplify": "COLLADA files"}
_INTRODUCTION = """\
# Python reference

This page lists the functions and classes that `import sensorscape` offers, and the classes of the
objects that they return. [Python](python.md) shows them in use. `scripts/python_reference.py`
writes this page from the docstrings.
"""


class Definition:
    """A function, method, property or class, as its source and its docstring describe it.

    Attributes:
        name: The name under which users know it, such as `Simulation.step`.
        text: The part of the docstring that comes before the first section.
        sections: The text of each section of the docstring, by titles such as "Args".
        parameters: The annotation of each parameter. Those of a class are its constructor's.
        result: The annotation of a function's result, or "" if it returns nothing.
        members: The public methods and properties of a class.
    """

    def __init__(self, name: str, node: Any) -> None:
        self.name, self.is_class = name, isinstance(node, ast.ClassDef)
        self.is_property = any("property" in ast.unparse(d) for d in node.decorator_list)
        body = node.body if self.is_class else []
        methods = {method.name: method for method in body if _is_documented_method(method)}
        function = methods.pop("__init__", None) if self.is_class else node
        self.members = [Definition(f"{name}.{key}", method) for key, method in methods.items()]
        docstring = ast.get_docstring(node) or ""
        if self.is_class and function:
            docstring += "\n\n" + (ast.get_docstring(function) or "")
        parts = re.split(r"(?m)^(Args|Attributes|Returns|Yields|Raises):\n", docstring)
        self.text = parts[0].strip()
        self.sections = dict(zip(parts[1::2], map(textwrap.dedent, parts[2::2]), strict=True))
        self.parameters, self.signature, self.result = {}, "", ""
        if function:
            for argument in ast.walk(function.args):
                if isinstance(argument, ast.arg) and argument.annotation:
                    self.parameters[argument.arg] = _annotation(argument.annotation)
                    argument.annotation = None
            self.signature = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(function.args))
            # Callers of a stepwise function get its result, not its steps.
            result = re.sub(r"^Steps\[(.*)\]$", r"\1", _annotation(function.returns))
            self.result = "" if result in ("None", "Iterator[None]") else result

    def entries(self, title: str) -> list[tuple[str, str]]:
        """Returns the name and the description of each entry in a section such as "Args"."""
        entries = re.findall(r"(?m)^(\S.*?):\s(.*(?:\n +.*)*)", self.sections.get(title, ""))
        return [(name, " ".join(text.split())) for name, text in entries]

    def markdown(self) -> Iterator[str]:
        """Yields the paragraphs that describe it."""
        if "Args" in self.sections or not (self.is_class or self.is_property):
            yield f"`{self.name}({self.signature})`" + f" → `{self.result}`" * bool(self.result)
        elif self.is_property:
            yield f"Property of type `{self.result}`."
        yield self.text
        for title, text in self.sections.items():
            if title in ("Returns", "Yields"):
                yield f"**{title}:** {' '.join(text.split())}"
                continue
            yield f"**{title.replace('Args', 'Parameters')}:**"
            types = {name: f" (`{annotation}`)" for name, annotation in self.parameters.items()}
            yield "\n".join(
                f"- `{name}`{types.get(name.lstrip('*'), '')}: {description}"
                for name, description in self.entries(title)
            )
        for member in self.members:
            if member.text:  # or else it overrides a method that its base class describes
                yield f"#### `{member.name}`"
                yield from member.markdown()


def public_objects() -> dict[str, Any]:
    """Returns the exported functions and classes, and the classes that they return, by name."""
    package, found = importlib.import_module(_PACKAGE), dict[str, Any]()
    for name in package.__all__:
        if inspect.ismodule(value := getattr(package, name)):
            for key, function in inspect.getmembers(value, inspect.isfunction):
                if function.__module__ == value.__name__ and not key.startswith("_"):
                    found[f"{name}.{key}"] = function
        elif callable(value):
            found[name] = value
    found |= {name: value for name, value in vars(proxies).items() if name.endswith("Proxy")}
    found |= {"App": sys.modules[package.connect.__module__].App, "Members": proxies.Members}
    for name, value in list(found.items()):
        definition, names = define(name, value), vars(sys.modules[value.__module__])
        results = " ".join(part.result for part in (definition, *definition.members))
        related: list[Any] = [names.get(word) for word in re.findall(r"\w+", results)]
        for other in related + list(getattr(value, "__bases__", ())):
            is_ours = inspect.isclass(other) and other.__module__.startswith(_PACKAGE)
            if is_ours and not is_settings(value):
                found.setdefault(other.__name__, other)
    return found


def define(name: str, value: Any) -> Definition:
    """Reads a function or a class from its source."""
    source = textwrap.dedent(inspect.getsource(inspect.unwrap(value)))
    return Definition(name, ast.parse(source).body[0])


def is_settings(value: Any) -> bool:
    """Tells whether a value is a settings class, whose keys have help texts of their own."""
    return inspect.isclass(value) and issubclass(value, Settings) and value is not Settings


def python_reference() -> str:
    """Returns the page as Markdown."""
    subjects: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, value in public_objects().items():
        # A subject may have a package in both sim and stage.
        path = value.__module__.removeprefix(_PACKAGE).split(".")[1:]
        subject = next((part for part in path if part not in ("sim", "stage", "remote")), "")
        subjects[_TITLES.get(subject, subject.capitalize())][name] = value
    index, paragraphs = [], []
    for title, objects in subjects.items():
        index.append(f"- {title}: " + ", ".join(f"[`{n}`](#{_anchor(n)})" for n in objects))
        paragraphs.append(f"## {title} API")  # a plain title could take the anchor of a class
        for name, value in objects.items():
            paragraphs += [f"### `{name}`", *_paragraphs(name, value)]
    return "\n\n".join([_INTRODUCTION.strip(), "\n".join(index), *filter(None, paragraphs)]) + "\n"


def _paragraphs(name: str, value: Any) -> Iterator[str]:
    definition = define(name, value)
    if is_settings(value):
        yield definition.text
        if title := next((title for title, listed in sections() if listed is value), None):
            yield f"The [scenario reference](scenario-reference.md#{_anchor(title)}) has its keys."
        elif declared(value):
            yield key_table(value)
        return
    for base in getattr(value, "__bases__", ()):
        if base.__module__.startswith(_PACKAGE):
            yield f"A subclass of `{base.__name__}`."
    yield from definition.markdown()


def _is_documented_method(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef) or node.name == "__init__":
        return isinstance(node, ast.FunctionDef)
    is_setter = any(ast.unparse(decorator).endswith(".setter") for decorator in node.decorator_list)
    is_special = node.name.startswith("__") and bool(ast.get_docstring(node))
    return is_special or not (is_setter or node.name.startswith("_"))


def _annotation(node: ast.expr | None) -> str:
    return ast.unparse(node).strip("'") if node else ""


def _anchor(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


if __name__ == "__main__":
    print(python_reference(), end="")
