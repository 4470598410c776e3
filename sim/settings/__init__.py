"""Each setting is declared once. Scenarios, the sidebar and the reference derive from that."""

from .declaration import Declared, Section, Sections, SettingError, Settings, declared, setting
from .kinds import (
    Choice,
    Choices,
    Color,
    File,
    Files,
    Flag,
    Folder,
    Integer,
    Kind,
    Maps,
    Name,
    Number,
    Places,
    Points,
    Preset,
    Probabilities,
    Text,
    Vector,
)
