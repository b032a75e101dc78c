"""A worker's socket to the controller. Each line is a JSON object."""

from __future__ import annotations

import json
import os
import signal
import socket
import threading
from typing import Any, BinaryIO

_channel: socket.socket
_reader: BinaryIO
# A plugin's threads share the socket.
turn = threading.RLock()


def attach(channel: socket.socket) -> None:
    global _channel, _reader
    _channel, _reader = channel, channel.makefile("rb")


def send(kind: str, **fields: Any) -> None:
    with turn:
        _channel.sendall(json.dumps({"is": kind, **fields}, ensure_ascii=False).encode(errors="replace") + b"\n")


def receive() -> bytes:
    """Empty when the controller is gone."""
    return _reader.readline()


def obituary(status: int) -> bytes:
    """The line that says how a process ended."""
    code = os.waitstatus_to_exitcode(status)
    how = f"Python exited with status {code}" if code >= 0 else f"Python was ended by {signal.Signals(-code).name}"
    return f"\n{json.dumps({'is': 'dead', 'text': how})}\n".encode()


def send_obituary(status: int) -> None:
    _channel.sendall(obituary(status))
