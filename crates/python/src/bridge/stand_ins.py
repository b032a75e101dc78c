"""The playbook, plays, tasks, hosts and results that callbacks are given.

They are of Ansible's own classes where a plugin may test for that, and are copies: the run is in another process.
"""

from __future__ import annotations

import copy
import functools
import os
import uuid
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from ansible.executor.task_result import TaskResult
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.playbook import Playbook
from ansible.playbook.handler import Handler
from ansible.playbook.play import Play
from ansible.playbook.role_include import IncludeRole
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude

from . import world

Message = dict[str, Any]

# What a plugin would change in order to steer the run.
STEERING = (
    "vars", "args", "when", "tags", "environment", "check_mode", "diff", "become", "become_user", "remote_user",
    "connection", "hosts", "serial", "strategy", "gather_facts", "tasks", "pre_tasks", "post_tasks", "roles",
)  # fmt: skip
RUN = uuid.uuid4()


class Changes:
    """Notices what a plugin does to the things that it was handed."""

    def __init__(self) -> None:
        self.watched: dict[tuple[str, int], tuple[Callable[[], Any], str]] = {}
        self.attempted: list[str] = []

    def watch(self, what: str, thing: Any) -> Any:
        def look() -> Any:
            return thing if isinstance(thing, dict) else [getattr(thing, name, None) for name in STEERING]

        if (what, id(thing)) not in self.watched:
            self.watched[what, id(thing)] = look, repr(look())
        return thing

    def refusal(self, what: str) -> Callable[..., None]:
        return lambda *_, **__: self.attempted.append(what)

    def take(self) -> list[str]:
        """What has been changed since the last time."""
        found = self.attempted + [what for (what, _), (look, before) in self.watched.items() if repr(look()) != before]
        self.watched, self.attempted = {}, []
        return found


changes = Changes()


class SeenHost(Host):  # type: ignore[misc]
    """Its variables and groups are fetched when they are first read."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._vars: Any = None
        self._groups: Any = None

    @property
    def vars(self) -> Any:
        if self._vars is None:
            self._vars = world.ask("inventory_variables", host=self.name)
        return changes.watch("a host's variables", self._vars)

    @vars.setter
    def vars(self, value: Any) -> None:
        if getattr(self, "_vars", None) is not None or value:
            changes.attempted.append("a host's variables")
        self._vars = value

    @property
    def groups(self) -> Any:
        if self._groups is None:
            self._groups = [Group(name) for name, members in groups().items() if self.name in members]
        return self._groups

    @groups.setter
    def groups(self, value: Any) -> None:
        self._groups = value


@functools.cache
def host(name: str) -> Any:
    return SeenHost(name)


@functools.cache
def groups() -> Any:
    return world.ask("groups")


class Inventory:
    add_host = add_group = add_child = subset = restrict_to_hosts = staticmethod(changes.refusal("the inventory"))
    get_host = staticmethod(host)
    get_groups_dict = staticmethod(groups)

    def get_hosts(self, pattern: Any = "all", *_: Any, **__: Any) -> list[Any]:
        joined = pattern if isinstance(pattern, str) else ",".join(pattern)
        return [host(name) for name in world.ask("hosts", pattern=joined)]

    list_hosts = get_hosts

    @property
    def hosts(self) -> dict[str, Any]:
        return {one.name: one for one in self.get_hosts()}


class VariableManager:
    set_host_variable = set_host_facts = set_nonpersistent_facts = staticmethod(changes.refusal("a host's variables"))

    def __init__(self) -> None:
        self._inventory = Inventory()
        self._hostvars = world.Hosts().hostvars
        self.play: Any = None
        self._extra: Any = None

    @property
    def extra_vars(self) -> Any:
        if self._extra is None:
            self._extra = world.ask("extra_variables")
        return changes.watch("the extra variables", self._extra)

    @extra_vars.setter
    def extra_vars(self, value: Any) -> None:
        changes.attempted.append("the extra variables")
        self._extra = value

    _extra_vars = extra_vars

    def get_vars(self, play: Any = None, host: Any = None, task: Any = None, **_: Any) -> dict[str, Any]:
        play = play or self.play
        found: dict[str, Any] = world.ask("variables", play=play.number, pattern=play.pattern, host=host and host.name)
        found.update(task.vars if task else {}, hostvars=self._hostvars)
        found["vars"] = dict(found)
        return found


def identity(*parts: Any) -> str:
    return str(uuid.uuid5(RUN, repr(parts)))


def dress(thing: Any, loader: Any, manager: Any, path: str, keywords: Message) -> None:
    thing._loader, thing._variable_manager = loader, manager
    thing._finalized = thing._squashed = True
    thing.get_path = lambda: path
    thing._ds = {name: value for name, value in keywords.items() if name in thing.fattributes}
    for name, value in keywords.items():
        if name in thing.fattributes:
            is_list = thing.fattributes[name].isa == "list" and name != "loop" and not isinstance(value, list)
            setattr(thing, name, [value] if is_list else value)


def playbook(message: Message) -> Any:
    loader, manager = world.data_loader({"playbook_dir": message["folder"]}), VariableManager()
    book = Playbook(loader)
    book._file_name, book._basedir = message["file"], message["folder"]
    for entry in message["plays"]:
        loader._FILE_CACHE.update(dict.fromkeys(entry["files"]))
        book._entries.append(_play(entry, loader, manager))
    manager.play = next(iter(book._entries), None)
    return book


def _play(entry: Message, loader: Any, manager: Any) -> Any:
    play = Play()
    dress(play, loader, manager, entry["path"], entry["keywords"])
    play.number, play.pattern, play._uuid = entry["number"], None, identity(entry["number"])
    play.get_tasks = lambda: [[task(one, play) for one in world.ask("tasks", play=play.number)]]
    return play


def task(message: Message, play: Any) -> Any:
    keywords, title = message["keywords"], message["title"]
    usual = Handler if message.get("is_handler") else Task
    made = {"include_tasks": TaskInclude, "include_role": IncludeRole}.get(message["action"].split(".")[-1], usual)()
    known: Message = {name: message[name] for name in ("action", "loop_with", "check_mode") if name in message}
    dress(made, play._loader, play._variable_manager, message["path"], {**keywords, **known})
    made._ds[made._ds.pop("action")] = made._ds.pop("args", {})
    made._resolved_action = message.get("resolved_action")
    if role := message.get("role"):
        short = role if "/" in role else role.split(".", 2)[-1]
        made._role = SimpleNamespace(
            _role_name=short,
            _role_path=keywords["role_path"],
            get_name=lambda include_role_fqcn=True: role if include_role_fqcn else short,
        )
    made.get_name = lambda *_, **__: title
    made.get_play = lambda: play
    made.get_search_path = lambda: [os.path.dirname(message["path"])]
    # As in Ansible, a task is the same one in each batch, and for each host that walks the play alone.
    # `meta` starts once for each host.
    is_one = message.get("is_handler") or "linear" not in play.strategy or message["action"].split(".")[-1] == "meta"
    made._uuid = identity(play.number, message["path"], message.get("column"), title, is_one or message.get("start"))
    made.fields = {**keywords, **known}
    return made


class Result(TaskResult):  # type: ignore[misc]
    """Has the names of every release, and uses nothing of its base, which differs too much between them."""

    host: Any = None
    task: Any = None
    result: Any = None
    # These hide the base's properties.
    _host = _task = _result = task_fields = _task_fields = task_name = exception = host
    warnings = deprecations = ()

    def __init__(self, message: Message, task: Any) -> None:
        self.verdict = message.get("verdict")
        self.host = self._host = host(message["host"])
        self.result = self._result = message["result"]
        # The task as it was for this host.
        own = {"delegate_to": message["delegate"], "no_log": "censored" in self.result}
        if self.verdict == "failed" and not message["is_item"]:
            own["ignore_errors"] = message["is_ignored"]
        self.task = self._task = copy.copy(task)
        for name, value in own.items():
            setattr(self.task, name, value)
        self.task_fields = self._task_fields = {"ignore_errors": None, "args": {}, **task.fields, **own}
        self.task_name = task.name or task.get_name()

    def is_changed(self) -> bool:
        return bool(self.result.get("changed"))

    def is_failed(self) -> bool:
        return self.verdict == "failed"

    def is_skipped(self) -> bool:
        return self.verdict == "skipped"

    def is_unreachable(self) -> bool:
        return self.verdict == "unreachable"
