"""Stands in as `ansible/__init__.py` on a host, and joins the bundles that lie side by side into one tree."""

# Runs under Python 2.7 too.
# ruff: noqa: UP010, UP031

from __future__ import absolute_import

import importlib
import json
import os
import sys
from types import ModuleType

_IS_PYTHON_2 = sys.version_info[0] == 2
if not _IS_PYTHON_2:
    from importlib.machinery import ModuleSpec
    from importlib.util import spec_from_file_location

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401 - for type comments

__author__ = "Ansible, Inc."
_ROOTS = []  # type: list[str]
_REDIRECTS = {}  # type: dict[str, str]


def _enter(here):
    # type: (str) -> str
    """Takes the bundles of the module that lies `here`, and gives their release. A warm Python does so for each."""
    with open(os.path.join(here, "layout.json"), "rb") as file:
        layout = json.loads(file.read().decode("utf-8"))
    # Under Python 2, JSON gives `unicode`, which cannot be joined to a path that is not ASCII.
    _ROOTS[:] = [here] + [os.path.join(os.path.dirname(here), str(name)) for name in layout["bundles"]]
    _REDIRECTS.clear()
    _REDIRECTS.update(layout["redirects"])
    return str(layout["version"])


__version__ = _enter(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def _locate(name):
    # type: (str) -> tuple[str | None, list[str] | None] | None
    """The file, if there is one, and the folders of a package."""
    parts = name.split(".")
    if parts[0] not in ("ansible", "ansible_collections"):
        return None
    if name in _REDIRECTS:
        return None, None
    stems = [os.path.join(root, *parts) for root in _ROOTS]
    folders = [stem for stem in stems if os.path.isdir(stem)]
    for stem in stems:
        for file, inside in ((os.path.join(stem, "__init__.py"), folders), (stem + ".py", None)):
            if os.path.isfile(file):
                return file, inside
    if folders or any(moved.startswith(name + ".") for moved in _REDIRECTS):
        return None, folders
    return None


def _follow_redirect(name):
    # type: (str) -> None
    target = _REDIRECTS.get(name)
    if not target:
        return
    top = target.split(".")[:3]
    if top[0] == "ansible_collections" and not _locate(".".join(top)):
        error = ImportError("%s has moved: unable to locate collection %s" % (name, ".".join(top[1:])))
        error.name = target
        raise error
    sys.modules[name] = importlib.import_module(target)


class _Bundles:
    """Finds `ansible.*` and `ansible_collections.*` in the first bundle that has them."""

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> ModuleSpec | None
        found = _locate(name)
        if not found:
            return None
        file, folders = found
        if file:
            return spec_from_file_location(name, file, submodule_search_locations=folders)
        loader = self  # type: Any
        return ModuleSpec(name, loader, is_package=folders is not None)

    def create_module(self, spec):
        # type: (ModuleSpec) -> None
        return None

    def exec_module(self, module):
        # type: (ModuleType) -> None
        _follow_redirect(module.__name__)


class _BundlesForPython2:
    def find_module(self, name, path=None):
        # type: (str, Any) -> _BundlesForPython2 | None
        return self if _locate(name) else None

    def load_module(self, name):
        # type: (str) -> ModuleType
        file, folders = _locate(name) or (None, None)
        module = sys.modules.setdefault(name, ModuleType(name))
        if folders is not None:
            module.__path__ = folders
        try:
            if file:
                importlib.import_module("imp").load_source(name, file)
            _follow_redirect(name)
        except BaseException:
            sys.modules.pop(name, None)
            raise
        # A module may have put another in its place.
        return sys.modules[name]


_FINDER = _BundlesForPython2() if _IS_PYTHON_2 else _Bundles()  # type: Any
sys.meta_path.insert(0, _FINDER)
importlib.import_module("ansible._fleetplay_live").install()
