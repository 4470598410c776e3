"""Each setting is declared once; scenarios, the sidebar and the reference derive from that."""

from .declaration import Declared, Section, Sections, SettingError, Settings, declared, setting
from .kinds import (
    Choice,
    Choices,
    Files,
    Flag,
    Integer,
    Kind,
    Name,
    Number,
    Points,
    Preset,
    Probabilities,
    Text,
    Vector,
)

__all__ = [
    "Choice",
    "Choices",
    "Declared",
    "Files",
    "Flag",
    "Integer",
    "Kind",
    "Name",
    "Number",
    "Points",
    "Preset",
    "Probabilities",
    "Section",
    "Sections",
    "SettingError",
    "Settings",
    "Text",
    "Vector",
    "declared",
    "setting",
]
