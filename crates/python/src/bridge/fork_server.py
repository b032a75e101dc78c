"""Forks a worker for each socket that the controller hands over, and kills it when the controller lets go."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import select
import signal
import socket
import traceback
from collections.abc import Callable

from . import line


def load() -> Callable[[], None]:
    """What a worker runs. Everything that is imported here is ready in all of them."""
    try:
        from . import worker, world

        world.prepare()
    except BaseException as error:  # noqa: BLE001 - told to whoever asks for a plugin
        why, trace = f"ansible-core could not be loaded: {error}", traceback.format_exc()

        def refuse() -> None:
            while line.receive():
                line.send("failed", text=why, traceback=trace)

        return refuse
    gc.freeze()
    return worker.serve


@functools.cache
def load_for_actions() -> None:
    # A worker meets the same fault, and has somebody to tell.
    with contextlib.suppress(Exception):
        from . import actions

        actions.load_connections()
        gc.freeze()


def kill(pid: int) -> None:
    # The second is for a worker that has yet to make its group.
    for target in (-pid, pid):
        with contextlib.suppress(OSError):
            os.kill(target, signal.SIGKILL)


class Nursery:
    def __init__(self) -> None:
        self.control = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.serve = load()
        self.workers: dict[int, socket.socket] = {}
        self.bell, self.clapper = socket.socketpair()
        self.clapper.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.clapper.fileno())

    def run(self) -> None:
        while True:
            watch = select.poll()
            watch.register(self.control, select.POLLIN)
            watch.register(self.bell, select.POLLIN)
            for channel in self.workers.values():
                watch.register(channel, select.POLLHUP)
            ready = dict(watch.poll())
            for pid in [pid for pid, channel in self.workers.items() if channel.fileno() in ready]:
                kill(pid)
                self.workers.pop(pid).close()
            if self.bell.fileno() in ready:
                self.bell.recv(4096)
                self.reap()
            if self.control.fileno() in ready:
                more, handed, _, _ = socket.recv_fds(self.control, 1, 1)
                if not more:
                    return
                if more == b"a":
                    load_for_actions()
                for descriptor in handed:
                    self.fork(socket.socket(fileno=descriptor))

    def fork(self, channel: socket.socket) -> None:
        channel.set_inheritable(False)
        if pid := os.fork():
            self.workers[pid] = channel
            return
        try:
            os.setsid()
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            for other in (self.control, self.bell, self.clapper, *self.workers.values()):
                other.close()
            line.attach(channel)
            self.serve()
        finally:
            os._exit(1)

    def reap(self) -> None:
        with contextlib.suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if channel := self.workers.pop(ended[0], None):
                    with channel, contextlib.suppress(OSError):
                        channel.send(line.obituary(ended[1]), socket.MSG_DONTWAIT)
                        os.killpg(ended[0], signal.SIGKILL)

    def close(self) -> None:
        signal.set_wakeup_fd(-1)
        for pid in self.workers:
            kill(pid)


def main() -> None:
    fork_server = Nursery()
    try:
        with contextlib.suppress(ConnectionError):
            fork_server.run()
    finally:
        fork_server.close()
