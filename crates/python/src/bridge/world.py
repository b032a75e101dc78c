"""What a plugin finds around itself: Ansible's display, loader, vault and variables, each served by the controller."""

from __future__ import annotations

import base64
import io
import os
import sys
from types import SimpleNamespace
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.parsing import vault
from ansible.parsing.dataloader import DataLoader
from ansible.plugins import loader as loaders
from ansible.utils.collection_loader import AnsibleCollectionConfig
from ansible.utils.display import Display
from ansible.vars.hostvars import HostVars

from . import codec, line, releases

_known: dict[str, list[str]] = {"playbook_folders": [], "plugin_parents": []}
warnings = 0


def ask(about: str, **fields: Any) -> Any:
    with line.turn:
        line.send("question", about=about, **codec.encode(fields))
        reply = codec.decode(line.receive())
    if "unreachable" in reply:
        raise AnsibleConnectionFailure(reply["unreachable"])
    if "error" in reply:
        raise AnsibleError(reply["error"])
    return reply["answer"]


def prepare() -> None:
    """Runs once, before any worker is forked."""
    if hasattr(loaders, "init_plugin_loader"):
        loaders.init_plugin_loader()
    _take_over_display()
    _take_over_vault()


def enter(job: dict[str, Any]) -> None:
    Display().verbosity = job["verbosity"]
    releases.keep_types(job.get("keeps_types", True))
    if job["playbook_folders"] != _known["playbook_folders"]:
        AnsibleCollectionConfig.playbook_paths = job["playbook_folders"]
    for folder in job["plugin_parents"]:
        if folder not in _known["plugin_parents"] and os.path.isdir(folder):
            loaders.add_all_plugin_dirs(folder)
    _known.update({name: job[name] for name in _known})
    sys.stdout = sys.stderr = Printed()


class Printed(io.TextIOBase):
    """Stands in for the standard streams, so that what a plugin prints keeps its place in the output."""

    encoding = "utf-8"
    kind = "output"
    _partial = ""

    def write(self, text: str) -> int:
        whole, ended, self._partial = (self._partial + text).rpartition("\n")
        if ended:
            line.send(self.kind, text=whole)
        return len(text)

    def fileno(self) -> int:
        return 2

    @property
    def buffer(self) -> Any:
        def write(data: bytes) -> int:
            self.write(bytes(data).decode(errors="replace"))
            return len(data)

        return SimpleNamespace(write=write, flush=self.flush)


def _take_over_display() -> None:
    deprecated = Display.deprecated

    def display(_: Any, msg: Any, *__: Any, log_only: bool = False, **___: Any) -> None:
        if not log_only:
            line.send("output", text=str(msg))

    def deprecate(self: Any, msg: str, version: Any = None, removed: bool = False, *args: Any, **options: Any) -> None:
        if removed:
            deprecated(self, msg, version, removed, *args, **options)
        line.send("deprecation", text=f"{msg} (Removal version: {version}.)" if version else str(msg))

    def warn(text: str) -> None:
        global warnings
        warnings += 1
        line.send("warning", text=text)

    def error_as_warning(_: Any, msg: str | None, exception: BaseException, **__: Any) -> None:
        warn(": ".join(filter(None, [(msg or "").rstrip("."), releases.explain(exception)])))

    Display.display = display
    Display.deprecated = deprecate
    Display.error_as_warning = error_as_warning
    Display.warning = lambda _, msg, *__, **___: warn(str(msg))


def _take_over_vault() -> None:
    with_own_secrets = vault.VaultLib.decrypt_and_get_vault_id

    def decrypt(self: Any, vaulttext: Any, *args: Any, **options: Any) -> Any:
        if self.secrets:
            return with_own_secrets(self, vaulttext, *args, **options)
        return base64.b64decode(ask("vault", ciphertext=vaulttext)), None, None

    vault.VaultLib.decrypt_and_get_vault_id = decrypt
    if releases.MARKS_TRUST:
        vault.VaultSecretsContext.initialize(vault.VaultSecretsContext([]))


def data_loader(variables: dict[str, Any] | None = None) -> Any:
    loader = DataLoader()
    loader.set_basedir((variables or {}).get("playbook_dir") or next(iter(_known["playbook_folders"]), os.getcwd()))
    return loader


class Hosts:
    """Plays the inventory and the variable manager for `hostvars`, and fetches a host when it is first read."""

    def __init__(self) -> None:
        self._fetched: dict[str, Any] = {}
        self.hostvars = HostVars(self, self, data_loader())

    @property
    def hosts(self) -> Any:
        return ask("host_names")

    def get_host(self, name: str) -> str | None:
        if name not in self._fetched:
            self._fetched[name] = ask("host_variables", host=name)
        return None if self._fetched[name] is None else name

    def get_vars(self, host: str, **_: Any) -> Any:
        return self._fetched[host]


def variables() -> dict[str, Any]:
    """Those of the task, as they were written."""
    found: dict[str, Any] = ask("variables")
    found["hostvars"] = Hosts().hostvars
    if not releases.MARKS_TRUST:
        found["omit"] = releases.OMIT
    found["vars"] = dict(found)
    return found
