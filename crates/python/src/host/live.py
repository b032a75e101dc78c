"""Copies the output of `AnsibleModule.run_command` to the agent as it comes."""

# Runs under Python 2.7 too.
# ruff: noqa: UP004, UP010

from __future__ import absolute_import

import functools
import os
import signal
import struct

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401 - for type comments

# With its header, a piece fits in one atomic write, so threads cannot mix theirs up.
PIECE = 4000
MASK = b"********"
COMMAND_BEGINS, COMMAND_ENDS = 3, 4
VARIABLE = "_FLEETPLAY_LIVE"


class Pipe(object):
    """The agent names it by a process's id and a descriptor, which a daemon of the module may outlive."""

    noted = None  # type: str | None

    @staticmethod
    def named():
        # type: () -> str | None
        try:
            return os.readlink(os.environ[VARIABLE])
        except (KeyError, OSError):
            return None

    @classmethod
    def note(cls):
        # type: () -> None
        cls.noted = cls.named()

    @classmethod
    def open(cls):
        # type: () -> int | None
        """Not for a process that SIGPIPE would end: a daemon writes on when the task is over."""
        if signal.getsignal(signal.SIGPIPE) != signal.SIG_IGN or not cls.noted or cls.named() != cls.noted:
            return None
        try:
            return os.open(os.environ[VARIABLE], os.O_WRONLY)
        except OSError:
            return None


def tell(agent, kind, piece=b""):
    # type: (int, int, bytes) -> None
    try:
        os.write(agent, struct.pack(">BH", kind, len(piece)) + piece)
    except OSError:
        return  # Nobody listens any more, which is no concern of the module.


class Tap(object):
    """One of a command's two pipes, overheard."""

    def __init__(self, source, stream, agent, secrets):
        # type: (Any, int, int, list[bytes]) -> None
        self._source = source
        self._stream = stream
        self._agent = agent
        self._secrets = secrets
        self._held = b""

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(self._source, name)

    def read(self, *size):
        # type: (int) -> bytes | None
        data = self._source.read(*size)
        if data is not None:
            self._show(data)
        return data

    def _show(self, data):
        # type: (bytes) -> None
        text = self._held + data
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        shown = len(text) - (self._unfinished(text) if data else 0)
        self._held = text[shown:]
        for start in range(0, shown, PIECE):
            tell(self._agent, self._stream, text[start : min(start + PIECE, shown)])

    def _unfinished(self, text):
        # type: (bytes) -> int
        """How much of the end may be the start of a secret."""
        starts = [size for secret in self._secrets for size in range(1, len(secret)) if text.endswith(secret[:size])]
        return max(starts or [0])


def install():
    # type: () -> None
    from ansible.module_utils.basic import AnsibleModule
    from ansible.module_utils.common.text.converters import to_bytes

    plain = AnsibleModule.run_command
    Pipe.note()

    @functools.wraps(plain)
    def run_command(module, *args, **options):
        # type: (Any, Any, Any) -> Any
        agent = Pipe.open()
        if agent is None:
            return plain(module, *args, **options)
        hidden = [to_bytes(value) for value in getattr(module, "no_log_values", ()) if value]
        hidden.sort(key=len, reverse=True)
        callback = options.pop("before_communicate_callback", None)

        def overhear(process):
            # type: (Any) -> None
            if callback:
                callback(process)
            process.stdout = Tap(process.stdout, 1, agent, hidden)
            process.stderr = Tap(process.stderr, 2, agent, hidden)

        tell(agent, COMMAND_BEGINS)
        try:
            return plain(module, *args, before_communicate_callback=overhear, **options)
        finally:
            tell(agent, COMMAND_ENDS)
            os.close(agent)

    AnsibleModule.run_command = run_command
