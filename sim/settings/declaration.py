"""Declaring settings as fields of frozen dataclasses that check themselves."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, dataclass
from typing import Any

from ..base.errors import InputError
from .kinds import Kind


class SettingError(InputError):
    """A wrong value. Whoever knows the file or panel that it came from adds that."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem.strip()}")


@dataclass(frozen=True)
class Declared:
    key: str
    label: str
    kind: Kind
    help: str
    default: Any
    omit_if_empty: bool = False  # from manifests, whose digests must not depend on plug-ins

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def optional(self) -> bool:
        """Whether `None` is a value, standing for "not set"."""
        return self.default is None


def setting(label: str, kind: Kind, help: str, default: Any = MISSING) -> Any:
    """A dataclass field with what the scenario reader, the sidebar and the docs need."""
    return dataclasses.field(default=default, metadata={"label": label, "kind": kind, "help": help})


def declared(settings_type: type["Settings"]) -> tuple[Declared, ...]:
    """Returns every key that a scenario may give for a settings class."""
    return (*_fields(settings_type), *settings_type._registered_entries())


def _fields(settings_type: type["Settings"]) -> Iterator[Declared]:
    for field in dataclasses.fields(settings_type):
        if "kind" in field.metadata:
            yield Declared(key=field.name, default=field.default, **field.metadata)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of all settings. An instance is valid, however it was made."""

    def __post_init__(self) -> None:
        for entry in _fields(self.__class__):
            if (value := getattr(self, entry.key)) is not None or not entry.optional:
                object.__setattr__(self, entry.key, checked(entry.key, entry.kind, value))
        self.check()

    @classmethod
    def _registered_entries(cls) -> Iterable[Declared]:
        """Returns the keys that come from a registry, and so are not fields of the class."""
        return ()

    def check(self) -> None:
        """Raises `SettingError` where values that are each valid do not fit together."""


@dataclass(frozen=True)
class Section(Kind):
    settings_type: type[Settings]

    def check(self, value: Any) -> Settings:
        if not isinstance(value, self.settings_type):
            raise self.refuse(value, f"In Python, pass a {self.settings_type.__name__}.")
        return value

    def describe(self) -> str:
        return "a table"


@dataclass(frozen=True)
class Sections(Kind):
    settings_type: type[Settings]
    most: int = 256

    def check(self, value: Any) -> tuple[Settings, ...]:
        items = self.as_list(value)
        if len(items) > self.most:
            raise ValueError(f"has {len(items):,} entries. Use at most {self.most:,}.")
        return tuple(Section(self.settings_type).check(item) for item in items)

    def describe(self) -> str:
        return f"a list of up to {self.most:,} tables"


def checked(key: str, kind: Kind, value: Any) -> Any:
    try:
        return kind.check(value)
    except ValueError as error:
        raise SettingError(key, str(error)) from None


def require_distinct(key: str, names: Iterable[str]) -> None:
    """Names become folders, which some file systems compare without regard to case."""
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise SettingError(key, f"the name '{name}' is used twice. Rename one.")
        seen.add(name.casefold())
