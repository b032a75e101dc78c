"""Runs one callback plugin: asks the controller for one event after another, and makes the calls that Ansible would."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import sys
import threading
import traceback
from types import SimpleNamespace
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.executor.stats import AggregateStats
from ansible.plugins import loader as loaders
from ansible.utils import color as colors
from ansible.utils.context_objects import CLIArgs
from ansible.utils.display import Display

from . import codec, line, releases, stand_ins, world
from .stand_ins import Message, changes

# Ansible's name for each of our counts, where it has another.
COUNTS = {"failed": "failures", "unreachable": "dark"}


def serve(job: Message) -> None:
    line.send("process", pid=os.getpid())
    context.CLIARGS = CLIArgs(job["options"])
    streams = take_over_output(job["color"])
    if plugin := load(job):
        follower = Follower(plugin)
        while message := next_event():
            getattr(follower, f"on_{message['is']}")(message)
        wind_up()
    for stream in streams:
        stream.end()


def next_event() -> Any:
    line.send("next")
    return codec.decode(line.receive() or b"null")


class Stream(world.Printed):
    def __init__(self, kind: str) -> None:
        self.kind = kind

    def end(self) -> None:
        if self._partial:
            self.write("\n")


def take_over_output(is_colored: bool) -> tuple[Stream, Stream]:
    sys.stdout, sys.stderr = out, err = Stream("output"), Stream("error_output")
    colors.ANSIBLE_COLOR = is_colored

    def display(_: Any, msg: Any, color: Any = None, stderr: bool = False, *__: Any, **options: Any) -> None:
        text = str(msg)
        is_ended = text.endswith("\n") or options.get("newline", True)
        text = text.removesuffix("\n")
        if not options.get("log_only"):
            (err if stderr else out).write((colors.stringc(text, color) if color else text) + "\n" * is_ended)

    Display.display = display
    return out, err


def load(job: Message) -> Any:
    """Nothing if, by Ansible's rules, it is not to run."""
    kind = loaders.callback_loader.get(job["name"], class_only=True)
    if kind is None:
        raise AnsibleError("there is no such plugin")
    if getattr(kind, "CALLBACK_TYPE", None) == "stdout" and not job["is_stdout"]:
        return None
    needs_enabling = getattr(kind, "CALLBACK_NEEDS_ENABLED", getattr(kind, "CALLBACK_NEEDS_WHITELIST", False))
    if needs_enabling and not job["is_enabled"]:
        return None
    plugin = loaders.callback_loader.get(job["name"])
    if hasattr(plugin, "_init_callback_methods"):
        plugin._init_callback_methods()
    plugin.set_options()
    return plugin


def wind_up() -> None:
    """What Python does as it exits. Plugins count on it to send and write what they hold."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    for thing in gc.get_objects():
        if issubclass(type(thing), (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)):
            with contextlib.suppress(OSError, ValueError):
                thing.flush()


class Follower:
    """Has a method for each kind of message."""

    def __init__(self, plugin: Any) -> None:
        self.plugin = plugin
        self.plays: dict[int, Any] = {}
        self.play: Any = None
        self.tasks: dict[int, Any] = {}
        self.last_task: Any = None
        self.told: set[str] = set()

    def call(self, name: str, *args: Any, **options: Any) -> None:
        if getattr(self.plugin, "disabled", False):
            return
        try:
            for method in (getattr(self.plugin, name, None), getattr(self.plugin, "v2_on_any", None)):
                if method:
                    method(*args, **options)
        except SystemExit:
            self.tell(f"called sys.exit in {name}, which does not stop the run: it runs beside it")
        except Exception as error:  # noqa: BLE001 - a plugin may raise anything
            # The text of a KeyError is only the key.
            kind = "KeyError: " if isinstance(error, KeyError) else ""
            self.tell(f"failed in {name}: {kind}{releases.explain(error)}", traceback.format_exc())
        for what in changes.take():
            self.tell(f"changes {what}, which has no effect: it is given copies")

    def tell(self, text: str, trace: str = "") -> None:
        if text not in self.told:
            self.told.add(text)
            line.send("fault", text=text, traceback=trace)

    def on_playbook(self, message: Message) -> None:
        playbook = stand_ins.playbook(message)
        self.plays = {play.number: changes.watch("a play", play) for play in playbook.get_plays()}
        self.call("v2_playbook_on_start", playbook)

    def on_play(self, message: Message) -> None:
        play = self.play = self.plays[message["number"]]
        play.name, play.pattern, play.check_mode = message["name"], message["pattern"], message["check_mode"]
        play.get_variable_manager().play = play
        self.tasks.clear()
        self.call("v2_playbook_on_play_start", changes.watch("a play", play))

    def on_task(self, message: Message) -> None:
        task = self.last_task = self.tasks[message["id"]] = changes.watch("a task", stand_ins.task(message, self.play))
        if message["is_handler"]:
            self.call("v2_playbook_on_handler_task_start", task)
        else:
            self.call("v2_playbook_on_task_start", task, is_conditional=False)

    def task_of(self, message: Message) -> Any:
        """A resumed run has results of tasks that it did not start."""
        return self.tasks.get(message["task"])

    def on_start(self, message: Message) -> None:
        if task := self.task_of(message):
            self.call("v2_runner_on_start", stand_ins.host(message["host"]), task)

    def on_retry(self, message: Message) -> None:
        if task := self.task_of(message):
            self.call("v2_runner_retry", stand_ins.Result(message, task))

    def on_result(self, message: Message) -> None:
        if not (task := self.task_of(message)):
            return
        result, verdict = stand_ins.Result(message, task), message["verdict"]
        if verdict == "ok" and result.result.get("diff"):
            self.call("v2_on_file_diff", result)
        if message["is_item"]:
            self.call(f"v2_runner_item_on_{'failed' if verdict == 'unreachable' else verdict}", result)
        elif verdict == "failed":
            self.call("v2_runner_on_failed", result, ignore_errors=message["is_ignored"] or None)
        else:
            self.call(f"v2_runner_on_{verdict}", result)

    def on_include(self, message: Message) -> None:
        item = {} if message["item"] is None else {"item": message["item"], "_ansible_item_label": message["item"]}
        hosts = [stand_ins.host(name) for name in message["hosts"]]
        included = SimpleNamespace(_filename=message["what"], _hosts=hosts, _vars=item, _args={}, _task=self.last_task)
        self.call("v2_playbook_on_include", included)

    def on_notify(self, message: Message) -> None:
        name = message["handler"]
        handler = {"title": name, "action": "", "path": "", "is_handler": True, "keywords": {"name": name}}
        self.call("v2_playbook_on_notify", stand_ins.task(handler, self.play), stand_ins.host(message["host"]))

    def on_no_hosts_matched(self, _: Message) -> None:
        self.call("v2_playbook_on_no_hosts_matched")

    def on_no_hosts_remaining(self, _: Message) -> None:
        self.call("v2_playbook_on_no_hosts_remaining")

    def on_stats(self, message: Message) -> None:
        stats = AggregateStats()
        stats.custom = message["custom"]
        for host, counts in message["hosts"].items():
            stats.processed[host] = 1
            for name, count in counts.items():
                if count:
                    getattr(stats, COUNTS.get(name, name))[host] = count
        self.call("v2_playbook_on_stats", stats)
