"""Declares settings as the fields of frozen dataclasses that check their values."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import MISSING, dataclass
from typing import Any

from ..base.errors import InputError
from .kinds import Kind


class SettingError(InputError):
    """A setting has a wrong value. The reader of a file adds the file's name to the message.

    Args:
        key: The setting's key.
        problem: What is wrong and what to do, as in "is below low. Swap the two."
    """

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem.strip()}")


@dataclass(frozen=True)
class Declared:
    key: str
    label: str
    kind: Kind
    help: str
    default: Any
    omit_if_empty: bool = False  # keeps manifests and their digests the same without a plug-in

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def optional(self) -> bool:
        """Whether `None` is a value, standing for "not set"."""
        return self.default is None


def setting(label: str, kind: Kind, help: str, default: Any = MISSING) -> Any:
    """Declares a field of a `Settings` dataclass, for scenarios, the sidebar and the reference.

    Args:
        label: The short title that the sidebar shows.
        kind: The values that are accepted, such as `Number(0, 10, "m")`.
        help: The tooltip, which must make sense alone. Leave out the final full stop.
        default: The default value. With None the setting is optional. Without one it is required.

    Returns:
        The dataclass field.
    """
    return dataclasses.field(default=default, metadata={"label": label, "kind": kind, "help": help})


def added_setting(label: str, kind: Kind, help: str, default: Any) -> Any:
    """Declares a field that digests ignore while it is empty, so that older builds stay valid."""
    metadata = {"label": label, "kind": kind, "help": help, "omit_if_empty": True}
    return dataclasses.field(default=default, metadata=metadata)


def declared(settings_type: type["Settings"]) -> tuple[Declared, ...]:
    """Returns every key that a scenario may give for a settings class."""
    return (*_fields(settings_type), *settings_type._registered_entries())


def _fields(settings_type: type["Settings"]) -> Iterator[Declared]:
    for field in dataclasses.fields(settings_type):
        if "kind" in field.metadata:
            yield Declared(key=field.name, default=field.default, **field.metadata)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of all settings classes. The constructor checks every value.

    Decorate a subclass with `@dataclass(frozen=True, kw_only=True)`, and declare its fields with
    `setting`.

    Raises:
        SettingError: A value is wrong.
    """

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
        """Checks that the values fit together. Override it; each value is valid by itself.

        Raises:
            SettingError: The values do not fit together.
        """


@dataclass(frozen=True)
class Section(Kind):
    """One nested settings object, which a scenario writes as a table."""

    settings_type: type[Settings]
    description = "a table"

    def check(self, value: Any) -> Settings:
        if not isinstance(value, self.settings_type):
            raise self.refuse(value, f"In Python, pass a {self.settings_type.__name__}.")
        return value


@dataclass(frozen=True)
class Sections(Kind):
    """A list of nested settings objects, which a scenario writes as `[[tables]]`.

    Attributes:
        settings_type: The `Settings` subclass of the entries.
        most: The largest number of entries.
    """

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
    """Returns a value in its normal form, or raises `SettingError`."""
    try:
        return kind.check(value)
    except ValueError as error:
        raise SettingError(key, str(error)) from None


def require_distinct(key: str, names: Iterable[str]) -> None:
    """Refuses repeated names. Case is ignored, since names become folders on any file system."""
    seen = set()
    for name in names:
        if name.casefold() in seen:
            raise SettingError(key, f"the name '{name}' is used twice. Rename one.")
        seen.add(name.casefold())
