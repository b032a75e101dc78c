"""Python's values as the JSON of `tagged.rs`. What JSON lacks is an object with one key that starts with `$`."""

from __future__ import annotations

import datetime
import json
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import releases

READERS: dict[str, Callable[[Any], Any]] = {
    "$authored": releases.authored,
    "$vault": releases.vaulted,
    "$integer": int,
    "$float": float,
    "$time": lambda text: (datetime.datetime if "T" in text else datetime.date).fromisoformat(text),
    "$microseconds": lambda digits: datetime.timedelta(microseconds=int(digits)),
    "$pairs": lambda pairs: {tuple(key) if isinstance(key, list) else key: value for key, value in _read(pairs)},
    "$omit": lambda _: releases.OMIT,
    "$verbatim": releases.inert,
    "$undefined": releases.undefined,
    "$not_known_yet": lambda task: releases.undefined(f'the result of "{task}" is not known before the run'),
    "$failure": releases.failure,
}


def decode(text: bytes) -> Any:
    return _read(json.loads(text))


def _read(data: Any) -> Any:
    if isinstance(data, str):
        return releases.inert(data)
    if isinstance(data, list):
        return [_read(item) for item in data]
    if not isinstance(data, dict):
        return data
    tag = next(iter(data), None)
    if tag in READERS:
        return READERS[tag](data[tag])
    return {name: _read(value) for name, value in data.items()}


def encode(value: Any, is_authored: Callable[[str], bool] = releases.is_authored) -> Any:
    """An object of any other type becomes its text."""
    if value is None or isinstance(value, bool):
        return value
    if hole := releases.hole(value):
        return hole
    if releases.is_omit(value):
        return {"$omit": ""}
    if isinstance(value, str):
        return {"$authored": value} if is_authored(value) else value
    if isinstance(value, int):
        return value if abs(value) < 2**63 else {"$integer": str(value)}
    if isinstance(value, float):
        return value if math.isfinite(value) else {"$float": str(value)}
    if isinstance(value, (bytes, bytearray)):
        return value.decode(errors="replace")
    if isinstance(value, datetime.date):
        return {"$time": value.isoformat()}
    if isinstance(value, datetime.timedelta):
        return {"$microseconds": str(value // datetime.timedelta(microseconds=1))}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(value[key], is_authored) for key in value}
        return {"$pairs": [[encode(key, is_authored), encode(value[key], is_authored)] for key in value]}
    if releases.is_vaulted(value):
        return {"$vault": _text(value._ciphertext)}
    if isinstance(value, Iterable):
        return [encode(item, is_authored) for item in value]
    return str(value)


def _text(ciphertext: str | bytes) -> str:
    return ciphertext.decode() if isinstance(ciphertext, bytes) else ciphertext
