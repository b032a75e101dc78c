"""Runs one Python module on a host. Its dotted name is the argument, and its own arguments come on stdin."""

from __future__ import annotations

import json
import os
import runpy
import sys
import traceback
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))


def understood(arguments: dict[str, Any]) -> dict[str, Any]:
    """Leaves out the internal arguments that this release of ansible-core does not know."""
    from ansible.module_utils.common.parameters import PASS_VARS

    known = {f"_ansible_{name}" for name in PASS_VARS}
    kept = {name: value for name, value in arguments.items() if name in known or not name.startswith("_ansible_")}
    # The module would create the usual folder, and warn about that.
    if kept["_ansible_remote_tmp"] == "~/.ansible/tmp" and not os.path.isdir(os.path.expanduser("~/.ansible/tmp")):
        kept["_ansible_remote_tmp"] = os.path.dirname(HERE)
    return kept


def explain(error: BaseException, module: str) -> str:
    missing = getattr(error, "name", None) if isinstance(error, ImportError) else None
    if missing and missing.startswith(("ansible.module_utils", "ansible_collections")):
        return f"Could not find imported module support code for {module}. {error}"
    reason = str(error).strip() or type(error).__name__
    if error.__cause__:
        reason = f"{reason.rstrip('.')}: {error.__cause__}"
    return f"Module failed: {reason}"


def main() -> None:
    module = sys.argv.pop()
    if HERE not in sys.path:
        sys.path.insert(0, HERE)
    try:
        from ansible.module_utils import basic

        arguments = understood(json.load(sys.stdin.buffer))
        basic._ANSIBLE_ARGS = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}).encode()
        basic._ANSIBLE_PROFILE = "legacy"
        # A module that starts itself again under another Python reads these two.
        runpy.run_module(module, {"_module_fqn": module, "_modlib_path": HERE}, "__main__", alter_sys=True)
        raise RuntimeError("New-style module did not handle its own exit.")
    except Exception as error:  # noqa: BLE001 - a module may raise anything
        message = f"Task failed: {explain(error, module)}"
        print(json.dumps({"failed": True, "msg": message, "exception": traceback.format_exc()}))
        sys.exit(1)


if __name__ == "__main__":
    main()
