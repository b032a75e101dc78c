"""Cache plugins, which keep facts between runs."""

from __future__ import annotations

import contextlib
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins import loader as loaders

from . import codec


def serve(job: dict[str, Any]) -> Any:
    # A new one each time, since a plugin remembers what it has read, and another worker may have written since.
    plugin = loaders.cache_loader.get(job["name"])
    if plugin is None:
        raise AnsibleError("there is no such plugin")
    with contextlib.suppress(KeyError):
        if job["verb"] == "read":
            return codec.encode(plugin.get(job["host"]))
        if job["verb"] == "write":
            plugin.set(job["host"], job["facts"])
        else:
            plugin.delete(job["host"])
    return None
