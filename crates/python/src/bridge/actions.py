"""Action plugins. They are given Ansible's own task and connection objects, rewired to go through the controller."""

from __future__ import annotations

import base64
import os
import warnings
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from ansible import constants
from ansible.errors import AnsibleActionSkip, AnsibleConnectionFailure, AnsibleError
from ansible.playbook.play_context import PlayContext
from ansible.playbook.task import Task
from ansible.plugins import loader as loaders
from ansible.plugins.action import ActionBase
from ansible.template import Templar

from . import codec, releases, world

MAKE_FOLDER = (
    "umask 77; { mkdir -p ~/.ansible/tmp && mktemp -d ~/.ansible/tmp/ansible-tmp-XXXXXXXX; } 2>/dev/null"
    " || mktemp -d /tmp/ansible-tmp-XXXXXXXX"
)


class Wire:
    """The methods that replace those of a connection.

    The task's temporary folder belongs to the user that the task becomes, so no file has to be shared between two.
    """

    def __init__(self, connection: Any) -> None:
        self.shell = connection._shell
        for name in ("exec_command", "put_file", "fetch_file", "reset"):
            setattr(connection, name, getattr(self, name))
        connection._connect = lambda: connection
        connection.close = lambda: None
        connection.is_rewired = True

    def in_folder(self, text: str) -> bool:
        return bool(self.shell.tmpdir) and self.shell.tmpdir.rstrip("/") in text

    def exec_command(self, cmd: Any, in_data: Any = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        cmd, data = os.fsdecode(cmd), base64.b64encode(os.fsencode(in_data or b""))
        end = world.ask("run", subject=cmd, input=data, escalated=sudoable or self.in_folder(cmd))
        return end["rc"], end["stdout"].encode(), end["stderr"].encode()

    def put_file(self, in_path: Any, out_path: Any) -> None:
        remote = os.fsdecode(out_path)
        world.ask("put", subject=remote, file=os.path.abspath(in_path), escalated=self.in_folder(remote))

    def fetch_file(self, in_path: Any, out_path: Any) -> None:
        remote = os.fsdecode(in_path)
        world.ask("fetch", subject=remote, file=os.path.abspath(out_path), escalated=self.in_folder(remote))
        # An empty file has no piece that would create it.
        open(out_path, "ab").close()

    def reset(self) -> None:
        world.ask("reset")


def execute_module(
    action: Any,
    module_name: str | None = None,
    module_args: Any = None,
    tmp: Any = None,
    task_vars: Any = None,
    persist_files: bool = False,
    delete_remote_tmp: Any = None,
    wrap_async: bool = False,
    ignore_unknown_opts: bool = False,
) -> dict[str, Any]:
    task = action._task
    environment: dict[str, Any] = {}
    action._compute_environment_string(environment)
    result: dict[str, Any] = world.ask(
        "module",
        subject=module_name or task.action,
        args=task.args if module_args is None else module_args,
        check_mode=task.check_mode,
        diff=task.diff,
        environment=environment,
        detached=wrap_async,
        lenient=ignore_unknown_opts,
    )
    for stream in ("stdout", "stderr"):
        if isinstance(result.get(stream), str):
            result.setdefault(f"{stream}_lines", result[stream].splitlines())
    return result


def make_tmp_path(action: Any, remote_user: Any = None) -> str:
    end = world.ask("run", subject=MAKE_FOLDER, escalated=True, quiet=True)
    if end["rc"]:
        raise AnsibleError(f"No temporary folder could be made on the host: {end['stderr']}")
    action._cleanup_remote_tmp = True
    action._connection._shell.tmpdir = folder = f"{end['stdout'].strip()}/"
    return folder


def reroute(name: str, ours: Any) -> None:
    """A plugin that has opened a connection of its own, as `synchronize` does, gets Ansible's method."""
    theirs = getattr(ActionBase, name)

    def method(action: Any, *args: Any, **options: Any) -> Any:
        return (ours if hasattr(action._connection, "is_rewired") else theirs)(action, *args, **options)

    setattr(ActionBase, name, method)


reroute("_execute_module", execute_module)
reroute("_make_tmp_path", make_tmp_path)
reroute("_is_become_unprivileged", lambda _: False)


def transport(job: dict[str, Any]) -> str:
    return "local" if job["login"]["connection"].split(".")[-1] == "local" else "ssh"


def load_connections() -> None:
    # What Ansible's SSH plugin imports is none of the user's concern: it is never used to connect.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for name in ("local", "ssh"):
            loaders.connection_loader.get(name, class_only=True)
    loaders.shell_loader.get("sh", class_only=True)
    loaders.become_loader.get("sudo", class_only=True)


def load(job: dict[str, Any]) -> None:
    load_connections()
    loaders.become_loader.get(job["login"]["become_method"], class_only=True)
    try:
        found = loaders.action_loader.get(job["name"], class_only=True)
    except Exception as error:
        raise AnsibleError(f"The action plugin {job['name']!r} failed to load.") from error
    if found is None:
        raise AnsibleError(f"The action plugin {job['name']!r} has no class ActionModule that extends ActionBase")


def make_task(job: dict[str, Any], variables: dict[str, Any], loader: Any) -> Any:
    task = Task()
    task.set_loader(loader)
    task._finalized = task._squashed = True
    for name, value in job["task"].items():
        setattr(task, name, value)
    for name in ("connection", "remote_user", "port", "become", "become_method", "become_user"):
        setattr(task, name, job["login"][name])
    task._resolved_action = job["name"]
    task.get_play = lambda: SimpleNamespace(name=variables.get("ansible_play_name"), _action_groups={})
    task.get_path = lambda: job["path"]
    task.get_name = lambda *_, **__: job["task"]["name"]
    task.get_search_path = lambda: list(variables.get("ansible_search_path", []))
    if "role_path" in variables:
        role = variables["role_name"]
        task._role = SimpleNamespace(_role_path=variables["role_path"], _role_name=role, get_name=lambda *_, **__: role)
    return task


def configure(plugin: Any, kind: str, variables: dict[str, Any], loader: Any, keywords: dict[str, Any]) -> None:
    templar = Templar(loader, variables=variables)
    names = constants.config.get_plugin_vars(kind, plugin._load_name)
    stated = {name: templar.template(variables[name]) for name in names if name in variables}
    plugin.set_options(task_keys=keywords, var_options=stated)


def make_connection(job: dict[str, Any], variables: dict[str, Any], loader: Any) -> tuple[Any, Any]:
    login = {**job["login"], "connection": transport(job)}
    context = PlayContext()
    for name in ("check_mode", "diff", "no_log"):
        login[name] = job["task"][name]
    for name, value in login.items():
        setattr(context, name, value)
    keywords = {name: value for name, value in login.items() if value is not None}
    connection = loaders.connection_loader.get(transport(job), context, None)
    configure(connection, "connection", variables, loader, keywords)
    configure(connection._shell, "shell", variables, loader, {})
    if login["become"] and (become := loaders.become_loader.get(login["become_method"])):
        configure(become, "become", variables, loader, keywords)
        # The agent has become that user already.
        become.build_become_command = lambda cmd, shell: cmd
        connection.set_become_plugin(become)
    # `synchronize` must not take a container for a host that ssh can reach.
    if job["login"]["connection"].split(".")[-1] not in ("local", "ssh", "smart", "paramiko", "paramiko_ssh"):
        connection.transport = job["login"]["connection"]
    Wire(connection)
    return connection, context


def run(job: dict[str, Any]) -> Any:
    variables = of_target = world.variables()
    if delegate := job["task"]["delegate_to"]:
        of_target = {"ansible_facts": {}, "ansible_host": job["login"]["remote_addr"], **(job["delegate_variables"] or {})}
        variables["ansible_delegated_vars"] = {delegate: of_target}
    variables.setdefault("ansible_facts", {})
    loader = world.data_loader(variables)
    task = make_task(job, variables, loader)
    connection, context = make_connection(job, of_target, loader)
    action = loaders.action_loader.get(
        job["name"],
        task=task,
        connection=connection,
        play_context=context,
        loader=loader,
        templar=Templar(loader, variables=variables),
        shared_loader_obj=loaders,
    )
    if "_raw_params" in task.args and not getattr(action, "supports_raw_params", True):
        raise AnsibleError(f"Action {task.action!r} does not support raw params.")
    try:
        try:
            result = action.run(task_vars=variables)
        finally:
            loader.cleanup_all_tmp_files()
            action.cleanup()
    except AnsibleConnectionFailure as error:
        result = {"unreachable": True, "msg": releases.explain(error)}
    except AnsibleError as error:
        result = result_of(error)
    except Exception as error:
        raise AnsibleError(f"The action plugin {task.action!r} failed.") from error
    if not isinstance(result, Mapping):
        raise AnsibleError(f"The action plugin {task.action!r} returned {type(result).__name__}, not a dict")
    return codec.encode({name: plain(name, value) for name, value in result.items()})


def result_of(error: Any) -> dict[str, Any]:
    """Some errors carry a result. The others fail the task as they are."""
    fields = getattr(error, "result_contribution" if releases.MARKS_TRUST else "result", None)
    if fields is None:
        raise error
    verdict = "skipped" if isinstance(error, AnsibleActionSkip) else "failed"
    if getattr(error, "omit_failed_key", not releases.MARKS_TRUST) and verdict == "failed":
        return dict(fields)
    return {verdict: True, "msg": releases.explain(error), **fields}


def plain(field: str, value: Any) -> Any:
    """Errors and warnings may be objects of ansible-core."""
    if field in ("warnings", "deprecations") and isinstance(value, list):
        return [item.event.msg if hasattr(item, "event") else item for item in value]
    return "(traceback unavailable)" if field == "exception" and hasattr(value, "event") else value
