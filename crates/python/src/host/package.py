"""Stands in as `ansible/__init__.py` on a host, and joins the bundles that lie side by side into one tree."""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_HERE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

with open(os.path.join(_HERE, "layout.json"), encoding="utf-8") as _file:
    _LAYOUT = json.load(_file)

__version__: str = _LAYOUT["version"]
__author__ = "Ansible, Inc."

_ROOTS = [_HERE] + [os.path.join(os.path.dirname(_HERE), name) for name in _LAYOUT["bundles"]]
_REDIRECTS: dict[str, str] = _LAYOUT["redirects"]


class _Bundles:
    """Finds `ansible.*` and `ansible_collections.*` in the first bundle that has them."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        parts = name.split(".")
        if parts[0] not in ("ansible", "ansible_collections"):
            return None
        loader: Any = self
        if name in _REDIRECTS:
            return ModuleSpec(name, loader)
        stems = [os.path.join(root, *parts) for root in _ROOTS]
        folders = [stem for stem in stems if os.path.isdir(stem)]
        for stem in stems:
            for file, inside in ((os.path.join(stem, "__init__.py"), folders), (stem + ".py", None)):
                if os.path.isfile(file):
                    return importlib.util.spec_from_file_location(name, file, submodule_search_locations=inside)
        if folders or any(moved.startswith(name + ".") for moved in _REDIRECTS):
            return ModuleSpec(name, loader, is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        target = _REDIRECTS.get(module.__name__)
        if not target:
            return
        top = target.split(".")[:3]
        if top[0] == "ansible_collections" and not self.find_spec(".".join(top)):
            why = f"{module.__name__} has moved: unable to locate collection {'.'.join(top[1:])}"
            raise ModuleNotFoundError(why, name=target)
        sys.modules[module.__name__] = importlib.import_module(target)


sys.meta_path.insert(0, _Bundles())
importlib.import_module("ansible._fleetplay_live").install()
