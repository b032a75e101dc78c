"""Inventory and vars plugins."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory import manager
from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins import loader as loaders
from ansible.utils.vars import combine_vars
from ansible.vars.plugins import get_vars_from_path

from . import codec, releases, world


def parse(job: dict[str, Any]) -> Any:
    """Gives what an inventory script's `--list` prints."""
    name, source = job["name"], job["source"]
    plugin = loaders.inventory_loader.get(name)
    if not plugin:
        raise AnsibleError(f"inventory config {source!r} specifies unknown plugin {name!r}")
    if not plugin.verify_file(source):
        raise AnsibleError(f"inventory source {source!r} could not be verified by inventory plugin {name!r}")
    inventory = guarded = InventoryData()
    inventory.current_source = source
    if releases.MARKS_TRUST:
        from ansible._internal._datatag._tags import Origin

        # It trusts the variables of those plugins that ask for it.
        guarded = manager._InventoryDataWrapper(inventory, plugin, Origin(description=source))
    plugin.parse(guarded, world.data_loader(), source, cache=job["cache"])
    if getattr(plugin, "_cache", None) is not None and hasattr(plugin._cache, "update_cache_if_changed"):
        plugin.update_cache_if_changed()
    listing: dict[str, Any] = {"_meta": {"hostvars": {host.name: host.vars for host in inventory.hosts.values()}}}
    for group in inventory.groups.values():
        priority = {"ansible_group_priority": group.priority} if group.priority != 1 else {}
        listing[group.name] = {
            "vars": {**group.vars, **priority},
            "hosts": list(inventory.hosts) if group.name == "all" else [host.name for host in group.hosts],
            "children": [child.name for child in group.child_groups],
        }
    return codec.encode(listing)


def variables(job: dict[str, Any]) -> Any:
    enabled = constants.VARIABLE_PLUGINS_ENABLED
    constants.VARIABLE_PLUGINS_ENABLED = [name for name in enabled if name.split(".")[-1] != "host_group_vars"]
    entity = Host(job["host"]) if "host" in job else Group(job["group"])
    early, late = (get_vars_from_path(world.data_loader(), job["folder"], [entity], at) for at in ("inventory", "task"))
    return codec.encode(combine_vars(early, late))
