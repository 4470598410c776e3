"""Reads GADEN's settings files: YAML, and the XML of ROS launch files."""

import re
from dataclasses import replace
from pathlib import Path

from ...base.errors import InputError
from ...base.files import read_bytes
from ...formats.documents import MAX_DOCUMENT_BYTES, DocumentNode, read_yaml
from ...formats.xml_files import parse_xml

Parameters = dict[str, DocumentNode]

_VARIABLE = re.compile(r"\$\((?:var|arg) +([^ )]+)\)")


def read_settings(path: Path) -> DocumentNode:
    """Returns the root of a YAML file that holds a mapping, or nothing at all."""
    if (root := read_yaml(path)).is_list or root.text:
        raise InputError(f"{path}: holds no lines of 'key: value'. Restore GADEN's file.")
    return root


def flattened(mapping: DocumentNode) -> Parameters:
    """Returns the scalars of a mapping and of the mappings in it, each under its last key."""
    found = {node.name: node for node in mapping if isinstance(node.content, str)}
    for node in reversed(list(mapping)):
        found |= {} if node.is_list else flattened(node)
    return found


def launch_parameters(path: Path) -> Parameters:
    """Returns the parameters and arguments of a launch file, or nothing if it is unreadable."""
    try:
        root = parse_xml(path, read_bytes(path, MAX_DOCUMENT_BYTES))
    except InputError:
        return {}
    found: dict[str, Parameters] = {"param": {}, "arg": {}}
    for element in root.iter(*found):
        name, text = element.get("name", ""), element.get("value") or element.get("default", "")
        found[element.tag][name] = DocumentNode(path, element.sourceline, name, text)
    return substituted(found["param"], found["arg"])


def substituted(parameters: Parameters, variables: Parameters) -> Parameters:
    """Returns variables and parameters together, with each known `$(var name)` filled in."""

    def value_of(match: re.Match[str]) -> str:
        return variables[match[1]].text if match[1] in variables else match[0]

    return variables | {
        name: replace(node, content=_VARIABLE.sub(value_of, node.text))
        for name, node in parameters.items()
    }
