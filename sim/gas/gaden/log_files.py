"""Reads one log file of any GADEN version, which it recognises by the content."""

from pathlib import Path

from ...base.errors import InputError, SetupError
from ...base.files import read_bytes
from ..concentration.frames import GasFrame
from .binary_logs import parse_binary
from .payloads import MAX_PAYLOAD_BYTES, unwrap
from .text_logs import parse_text


def read_log(path: Path) -> GasFrame:
    data = read_bytes(path, MAX_PAYLOAD_BYTES)
    try:
        payload = unwrap(data)
        if b"env_min" in payload[:16]:
            return parse_text(payload, was_compressed=payload is not data)
        return parse_binary(payload)
    except SetupError as error:
        raise SetupError(f"{path}: {error}") from None
    except ValueError as error:
        raise InputError(
            f"{path}: is no usable GADEN log, as {error}. Copy it again, or remove it to play "
            "the others."
        ) from None
