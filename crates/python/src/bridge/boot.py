"""The first code of a side process. It reads the other files of this folder from the controller, and runs them."""

from __future__ import annotations

import importlib
import sys

# Projects often have files and folders named like Python's own.
sys.path[:] = filter(None, sys.path)


def read(size: int) -> bytes:
    """Unbuffered, since sockets for workers follow."""
    import os

    data = b""
    while len(data) < size:
        data += os.read(0, size - len(data)) or sys.exit()
    return data


def main() -> None:
    import json
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    sources = {f"bridge.{name}": text for name, text in json.loads(read(int(read(8))))}
    sources["bridge"] = ""

    class Sources:
        def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
            return ModuleSpec(name, self, is_package=name == "bridge") if name in sources else None  # type: ignore[arg-type]

        def create_module(self, spec: ModuleSpec) -> None:
            return None

        def exec_module(self, module: ModuleType) -> None:
            exec(compile(sources[module.__name__], f"<fleetplay {module.__name__}>", "exec"), vars(module))  # noqa: S102

    sys.meta_path.insert(0, Sources())  # type: ignore[arg-type]
    importlib.import_module("bridge.fork_server").main()


main()
