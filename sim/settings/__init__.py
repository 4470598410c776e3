"""Each setting is declared once. Scenarios, the sidebar and the reference derive from that."""

from .declaration import Declared, Section, Sections, SettingError, Settings, declared, setting
from .kinds import (
    Choice,
    Choices,
    File,
    Files,
    Flag,
    Folder,
    Integer,
    Maps,
    Name,
    Number,
    Preset,
    Probabilities,
    Text,
    Vector,
)
