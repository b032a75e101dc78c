"""Filters, tests and lookups. Ansible's own template engine calls them, so they find all that they expect."""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins import loader as loaders
from ansible.template import Templar

from . import codec, releases, world


def find(kind: str, name: str) -> Any:
    try:
        if kind == "lookup":
            return loaders.lookup_loader.get(name, class_only=True)
        return getattr(loaders, f"{kind}_loader").get(name)
    except KeyError:
        return None
    except Exception as error:
        raise AnsibleError(f"The {kind} plugin {name!r} failed to load.") from error


def locate(job: dict[str, Any]) -> dict[str, Any]:
    warned_before = world.warnings
    plugin = find(job["kind"], job["name"])
    file = None if plugin is None else str(getattr(plugin, "_original_path", None) or "")
    # Ansible's loader warns of a file that it cannot import, and does not try that file again.
    return {"file": file, "has_skipped": world.warnings > warned_before}


def load_lookup(job: dict[str, Any]) -> None:
    find("lookup", job["name"])
    warm_up()


@functools.cache
def warm_up() -> None:
    """The first template builds Jinja's lexer, which would be a third of each lookup's time."""
    evaluate("0", Templar(world.data_loader()), {}, {"args": [], "options": {}})


@functools.cache
def shared_templar() -> Any:
    return Templar(world.data_loader())


def evaluate(call: str, templar: Any, variables: dict[str, Any], job: dict[str, Any]) -> Any:
    """The value is encoded inside the template, where lazy containers can be read and any type is allowed."""
    kept: list[Any] = []

    def keep(value: Any) -> None:
        with releases.reading_holes():
            kept.append(codec.encode(value, releases.is_surely_authored))

    given = {"args": job["args"], "options": job["options"]}
    # An older release renders a variable whole and fails on its undefined parts, but does not look into an object.
    holder = given if releases.MARKS_TRUST else SimpleNamespace(**given)
    templar.available_variables = {**variables, "_given": holder, "_keep": keep}
    templar.template(releases.authored("{{ _keep(" + call + ") }}"))
    return kept[0]


def apply(job: dict[str, Any]) -> Any:
    kind, name = job["job"], job["name"]
    passed = getattr(getattr(find(kind, name), "j2_function", None), "jinja_pass_arg", None)
    variables = world.variables() if passed and passed.name == "context" else {}
    call = f"_given.args[0] {'|' if kind == 'filter' else 'is'} {name}(*_given.args[1:], **_given.options)"
    return evaluate(call, shared_templar(), variables, job)


def lookup(job: dict[str, Any]) -> Any:
    variables = world.variables()
    loader = world.data_loader(variables)
    try:
        call = f"query({job['name']!r}, *_given.args, **_given.options)"
        return evaluate(call, Templar(loader), variables, job)
    finally:
        loader.cleanup_all_tmp_files()
