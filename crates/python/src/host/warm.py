"""Imports what every module needs, and then forks for each task. Its standard input is the socket that it listens on.

This process never runs a module, so a fork of it is as a new Python would be, for as long as the files that it has read
stay the same. Each fork is a keeper, which serves one worker of the agent: it starts a process for each module, and holds
that one's orphans in the agent's sight.
"""

# Python 2.7 must get as far as to decline.

import atexit
import gc
import importlib
import io
import json
import locale
import os
import select
import signal
import socket
import struct
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401 - for type comments

IDLE_SECONDS = 10
# The exit code after which the agent starts no other for these tasks. See warm_pythons.rs.
UNFIT = 3
# Every module of ansible-core 2.19 imports these as it runs.
LATE_IMPORTS = [
    "pkgutil",
    "ansible.module_utils._internal._json._profiles._module_legacy_c2m",
    "ansible.module_utils._internal._json._profiles._module_legacy_m2c",
]
# What the C library reads once.
SYSTEM_FILES = ["/etc/ld.so.cache", "/etc/localtime", "/etc/nsswitch.conf", "/etc/selinux/config", "/usr/lib/locale"]
PR_SET_NAME, PR_SET_CHILD_SUBREAPER = 15, 36
NUMBER = struct.Struct(">i")
VERSION_OF_FILE = struct.Struct("QQqq")


def mapped_files():
    # type: () -> set[str]
    with open("/proc/self/maps") as maps:
        return {line[line.index("/") :].rstrip("\n") for line in maps if "/" in line}


def holds_a_mount():
    # type: () -> bool
    """Whether a task's `umount` could find this process in its way."""
    steps = {tuple(path.split("/")[:-1]) for path in mapped_files()}
    folders = {"/".join(path[: end + 1]) for path in steps for end in range(len(path))}
    return any(os.path.ismount(folder) for folder in folders - {"", "/usr"})


def is_a_copy():
    # type: () -> bool
    """`venv --copies` writes over such a Python, which fails while it runs."""
    return os.path.exists(os.path.join(os.path.dirname(os.path.realpath(sys.executable)), "../pyvenv.cfg"))


def sources():
    # type: () -> bytes
    """The files that this Python has read, and the folders in which a new one might find more.

    They are one object, since each that a keeper looks at after a fork costs it a page fault.
    """
    import site

    program = os.path.dirname(sys.executable)
    folders = sys.path[1:] + os.environ.get("PYTHONPATH", "").split(":")
    folders += site.getsitepackages()
    folders.append(site.getusersitepackages())
    hooks = [os.path.join(top, name) for top in folders if os.path.isdir(top) for name in os.listdir(top)]
    modules = [vars(module).get("__file__") for module in list(sys.modules.values()) if hasattr(module, "__dict__")]
    venv = [sys.executable, program + "/pyvenv.cfg", os.path.dirname(program) + "/pyvenv.cfg"]
    hooks = [hook for hook in hooks if hook.endswith(".pth") and os.path.isfile(hook)]
    # A folder that one names is not on the path until it exists.
    for hook in hooks:
        with open(hook, "rb") as lines:
            folders += [os.path.join(os.path.dirname(hook), os.fsdecode(line.rstrip())) for line in lines]
    everything = folders + hooks + modules + venv + SYSTEM_FILES
    # A bundle is named by its checksum.
    bundles = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + "/"
    return os.fsencode("\0".join(path for path in mapped_files().union(everything) if path and not path.startswith(bundles)))


def state_of(paths):
    # type: (bytes) -> bytes
    def one(path):
        # type: (bytes) -> bytes
        try:
            found = os.stat(path)
        except OSError:
            return b"-"
        return VERSION_OF_FILE.pack(found.st_dev, found.st_ino, found.st_size, found.st_ctime_ns)

    return b"".join(map(one, paths.split(b"\0")))


def load_locale():
    # type: () -> None
    """Every module asks for it, and the C library keeps what it has loaded."""
    before = locale.setlocale(locale.LC_ALL)
    try:
        locale.setlocale(locale.LC_ALL, "")
    except locale.Error:  # The module then chooses another.
        return
    locale.setlocale(locale.LC_ALL, before)


class Warm:
    def __init__(self):
        # type: () -> None
        """Raises whatever it meets if this Python cannot be kept warm."""
        import ctypes

        gc.disable()
        self.launch = importlib.import_module("launch")  # type: Any
        self.launch.check_python()
        importlib.import_module("ansible.module_utils.basic")
        for name in LATE_IMPORTS:
            try:
                importlib.import_module(name)
            except ImportError:  # Other releases have other names.
                continue
        load_locale()
        self.libc = ctypes.CDLL(None)
        # `exit` then runs what a module's libraries have registered, and stops before it frees all of OpenSSL.
        if hasattr(self.libc, "on_exit"):
            self.libc.on_exit(self.libc._exit, None)
        self.flush_c, self.exit = self.libc.fflush, self.libc.exit
        self.prctl = self.libc.prctl  # type: Any
        self.prctl.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_ulong, ctypes.c_ulong, ctypes.c_ulong]
        self.on = ctypes.c_char_p(1)
        with open("/proc/self/comm", "rb") as comm:
            self.name = comm.read().strip()
        # A thread that a site's hook has started would be missing from each fork.
        if not hasattr(socket.socket, "recvmsg") or holds_a_mount() or is_a_copy() or len(os.listdir("/proc/self/task")) > 1:
            raise RuntimeError("not fit")
        self.imported = len(sys.modules)
        self.order = b""
        self.sources = sources()
        self.state = state_of(self.sources)
        # So that a play's `pgrep python` finds nothing that it would not find under Ansible.
        self.prctl(PR_SET_NAME, b"fleetplay", 0, 0, 0)
        # The collector would otherwise touch, and so copy, every page in every fork.
        getattr(gc, "freeze", gc.collect)()
        gc.enable()

    def is_current(self):
        # type: () -> bool
        return state_of(self.sources) == self.state

    def keep(self, worker):
        # type: (socket.socket) -> None
        """Returns in a module's process alone."""
        os.setsid()
        is_keeper = self.prctl(PR_SET_CHILD_SUBREAPER, self.on, 0, 0, 0) == 0
        lines = worker.makefile("rb")
        while select.select([worker], [], [], IDLE_SECONDS)[0]:
            _, rights, _, _ = worker.recvmsg(1, socket.CMSG_SPACE(16))
            if not rights or not self.is_current():
                break
            descriptors, order = struct.unpack("4i", rights[0][2]), lines.readline()
            self.prepare(order)
            worker.sendall(NUMBER.pack(os.getpid() if is_keeper else 0))
            if not worker.recv(1):
                break
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            module = os.fork()
            if module == 0:
                lines.close()
                worker.close()
                return self.become_module(descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
            worker.sendall(NUMBER.pack(wait_for(module)))
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        os._exit(0)

    def prepare(self, line):
        # type: (bytes) -> None
        """Every order sets the same variables, so none is left from the one before. Those of a loop are equal."""
        if line == self.order:
            return
        self.order, order = line, json.loads(line.decode("utf-8"))
        os.environ.update(order["env"])
        sys.argv[:] = order["argv"]
        here = os.path.dirname(sys.argv[0])
        sys.path[:] = [here if folder == self.launch.HERE else folder for folder in sys.path]
        self.launch.HERE = here
        sys.modules["ansible"]._enter(here)

    def become_module(self, descriptors):
        # type: (tuple[int, ...]) -> None
        os.setpgid(0, 0)
        os.fchdir(descriptors[3])
        for standard in range(3):
            os.dup2(descriptors[standard], standard)
        for descriptor in descriptors:
            os.close(descriptor)
        self.prctl(PR_SET_NAME, self.name, 0, 0, 0)
        sys.modules["ansible._fleetplay_live"].Pipe.note()
        # Since Python 3.7, a fork does that.
        if "random" in sys.modules and not hasattr(os, "register_at_fork"):
            sys.modules["random"].seed()

    def run_module(self):
        # type: () -> None
        """Ends as Python does, but leaves alone what was there before the fork: to free that would copy every page."""
        try:
            self.launch.run()
        except SystemExit as leaving:
            if not isinstance(leaving.code, (int, type(None))):
                raise
            code = leaving.code or 0
        if "threading" in sys.modules:
            sys.modules["threading"]._shutdown()
        atexit._run_exitfuncs()
        flush([thing for thing in gc.get_objects() if type(thing) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)])
        while len(sys.modules) > self.imported:
            sys.modules.popitem()
        gc.collect()
        flush([sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__])
        self.flush_c(None)
        self.exit(code)


def flush(files):
    # type: (list[Any]) -> None
    for file in files:
        try:
            file.flush()
        except (AttributeError, OSError, ValueError):  # It is closed, or nobody reads it.
            continue


def wait_for(module):
    # type: (int) -> int
    while True:
        pid, status = os.wait()
        if pid == module:
            return os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)


def is_wanted(listener):
    # type: (socket.socket) -> bool
    """Waits for a worker, for as long as a keeper is at work and a while longer."""
    while not select.select([listener], [], [], IDLE_SECONDS)[0]:
        try:
            os.waitpid(-1, os.WNOHANG)
        except OSError:
            return False
    return True


def decline(listener):
    # type: (socket.socket) -> None
    """Leaves at once, since it may be in the way of the next task."""
    if is_wanted(listener):
        worker = listener.accept()[0]
        worker.settimeout(IDLE_SECONDS)
        worker.recv(1)
        worker.makefile("rb").readline()
        worker.sendall(NUMBER.pack(0))
    os._exit(UNFIT)


def main():
    # type: () -> None
    listener = socket.fromfd(0, socket.AF_UNIX, socket.SOCK_STREAM)
    os.dup2(1, 0)
    try:
        warm = Warm()
    except (Exception, SystemExit):  # noqa: BLE001 - a Python that is started for the task will say what is wrong
        return decline(listener)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while is_wanted(listener):
        worker = listener.accept()[0]
        if struct.unpack("3I", worker.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[1] != os.geteuid():
            worker.close()
        elif not warm.is_current():
            break
        elif os.fork():
            worker.close()
        else:
            listener.close()
            warm.keep(worker)
            return warm.run_module()
    os._exit(0)


if __name__ == "__main__":
    main()
