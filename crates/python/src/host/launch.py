"""Runs one Python module on a host. Its dotted name is the argument, and its own arguments come on stdin."""

# Runs under Python 2.7 too.
# ruff: noqa: UP025, UP031

import json
import os
import runpy
import sys
import traceback

MYPY = False
if MYPY:
    from typing import Any, NoReturn  # noqa: F401 - for type comments

HERE = os.path.dirname(os.path.abspath(__file__))
# From which release of ansible-core on a host needs which Python. Earlier releases take Python 2.7 too.
OLDEST_PYTHONS = [((2, 20), (3, 9)), ((2, 18), (3, 8)), ((2, 17), (3, 7)), ((2, 16), (3, 6))]
LAST_FOR_PYTHON_2 = (2, 16)
CERTAIN = "_fleetplay_certain"


def fail(**result):
    # type: (Any) -> NoReturn
    sys.stdout.write(json.dumps(dict(result, failed=True)) + "\n")
    sys.exit(1)


def check_python():
    # type: () -> None
    """ansible-core's own check comes too late: its files are syntax errors under an older Python."""
    with open(os.path.join(HERE, "layout.json")) as file:
        version = json.load(file)["version"]
    core = tuple(int(part) for part in version.split(".")[:2] if part.isdigit())
    oldest = next((python for since, python in OLDEST_PYTHONS if core >= since), (3, 5))
    takes_2 = core <= LAST_FOR_PYTHON_2
    own = sys.version_info[:2]
    if own >= oldest or (takes_2 and own == (2, 7)):
        return
    needed = "%s%d.%d or later" % (("2.7, or " if takes_2 else "",) + oldest)
    message = "The modules of ansible-core %s need Python %s, and %s on the host is Python %d.%d. " % (
        (version, needed, as_text(sys.executable)) + own
    )
    message += "Set ansible_python_interpreter to a newer one"
    if own == (2, 7) or own >= (3, 6):
        message += ", or FLEETPLAY_PYTHON to a Python that has ansible-core 2.16"
    # As for an interpreter that is not there: the module never started.
    fail(msg=message + ".", rc=127, module_stdout="", module_stderr="")


def as_text(thing):
    # type: (Any) -> str
    """Python 2 has messages both as bytes and as text."""
    try:
        text = str(thing)  # type: Any
    except UnicodeError:
        text = u"%s" % (thing,)
    return text.decode("utf-8", "replace") if isinstance(text, bytes) else text


def understood(arguments):
    # type: (dict[str, Any]) -> dict[str, Any]
    """Leaves out the internal arguments that this release of ansible-core does not know."""
    from ansible.module_utils.common.parameters import PASS_VARS

    known = ["_ansible_" + name for name in PASS_VARS]
    for name in list(arguments):
        if name.startswith("_ansible_") and name not in known:
            del arguments[name]
    # The module would create the usual folder, and warn about that.
    usual = "~/.ansible/tmp"
    if arguments["_ansible_remote_tmp"] == usual and not os.path.isdir(os.path.expanduser(usual)):
        arguments["_ansible_remote_tmp"] = os.path.dirname(HERE)
    return arguments


def mark_what_is_certain(kind):
    # type: (Any) -> None
    """For a plan: refused arguments stay refused, and a module that skips unaware of check mode always does."""
    build, fail_json, exit_json = kind.__init__, kind.fail_json, kind.exit_json
    seen = set()  # type: set[str]

    def built(module, *args, **options):
        # type: (Any, Any, Any) -> None
        build(module, *args, **options)
        seen.clear()
        seen.add("built")

    def check_mode(module):
        # type: (Any) -> Any
        seen.add("check mode")
        return vars(module).get("check_mode")

    def failed(module, *args, **result):
        # type: (Any, Any, Any) -> None
        if "built" not in seen:
            result[CERTAIN] = True
        fail_json(module, *args, **result)

    def ended(module, **result):
        # type: (Any, Any) -> None
        if result.get("skipped") and seen == {"built"}:
            result[CERTAIN] = True
        exit_json(module, **result)

    kind.__init__, kind.fail_json, kind.exit_json = built, failed, ended
    kind.check_mode = property(check_mode, lambda module, value: vars(module).update(check_mode=value))


def explain(error, module):
    # type: (BaseException, str) -> str
    missing = getattr(error, "name", None) if isinstance(error, ImportError) else None
    if missing and missing.startswith(("ansible.module_utils", "ansible_collections")):
        return "Could not find imported module support code for %s. %s" % (module, as_text(error))
    reason = as_text(error).strip() or type(error).__name__
    cause = getattr(error, "__cause__", None)
    if cause:
        reason = "%s: %s" % (reason.rstrip("."), as_text(cause))
    return "Module failed: " + reason


def run():
    # type: () -> None
    module = sys.argv.pop()
    if HERE not in sys.path:
        sys.path.insert(0, HERE)
    try:
        from ansible.module_utils import basic

        stdin = getattr(sys.stdin, "buffer", sys.stdin)  # type: Any
        arguments = understood(json.loads(stdin.read().decode("utf-8")))
        if arguments.get("_ansible_check_mode"):
            mark_what_is_certain(basic.AnsibleModule)
        basic._ANSIBLE_ARGS = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}).encode()
        basic._ANSIBLE_PROFILE = "legacy"
        # A module that starts itself again under another Python reads these two.
        runpy.run_module(module, {"_module_fqn": module, "_modlib_path": HERE}, "__main__", alter_sys=True)
        raise RuntimeError("New-style module did not handle its own exit.")
    except Exception as error:  # noqa: BLE001 - a module may raise anything
        fail(msg="Task failed: " + explain(error, module), exception=as_text(traceback.format_exc()))


if __name__ == "__main__":
    check_python()
    run()
