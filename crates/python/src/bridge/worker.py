"""Does one job after another for the controller."""

from __future__ import annotations

import importlib
import os
import traceback
from collections.abc import Callable
from typing import Any

from ansible.errors import AnsibleUndefinedVariable

from . import actions, caches, codec, inventories, line, releases, templating, world

Job = dict[str, Any]
Step = Callable[[Job], Any]

# Each gives its value already encoded.
JOBS: dict[str, Step] = {
    "locate": templating.locate,
    "survey": templating.locate,
    "filter": templating.apply,
    "test": templating.apply,
    "lookup": templating.lookup,
    "action": actions.run,
    "inventory": inventories.parse,
    "vars": inventories.variables,
    "cache": caches.serve,
    "callback": lambda job: importlib.import_module("bridge.callbacks").serve(job),
}
# Ansible runs these in a process that ends with the task, and plugins count on it. This loads what can be shared.
FORKED_AFTER: dict[str, Step] = {"lookup": templating.load_lookup, "action": actions.load}


def serve() -> None:
    while text := line.receive():
        job = codec.decode(text)
        if not attempt(prepare, job):
            continue
        if job["job"] not in FORKED_AFTER:
            attempt(finish, job)
        elif not (child := os.fork()):
            try:
                attempt(finish, job)
                os._exit(0)
            finally:
                os._exit(1)
        elif status := os.waitpid(child, 0)[1]:
            line.send_obituary(status)
            return


def prepare(job: Job) -> None:
    world.enter(job)
    if load := FORKED_AFTER.get(job["job"]):
        load(job)


def finish(job: Job) -> None:
    line.send("begun")
    line.send("done", value=JOBS[job["job"]](job))


def attempt(step: Step, job: Job) -> bool:
    try:
        step(job)
    except SystemExit as leaving:
        line.send("dead", text=f"it called sys.exit({leaving.code!r})")
    except Exception as error:  # noqa: BLE001 - a plugin may raise anything
        undefined = isinstance(error, AnsibleUndefinedVariable)
        line.send("failed", text=releases.explain(error), undefined=undefined, traceback=traceback.format_exc())
    else:
        return True
    return False
