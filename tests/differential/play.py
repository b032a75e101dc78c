"""Runs many cases in one play on one disposable host."""

import base64
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .table import Answer, Case, Table

LAB = Path(__file__).resolve().parent.parent / "lab"
ON_HOST = "/opt/differ"

# The program is given as arguments. Ansible refuses a standard input that does not block.
SESSION = f"""
tar -C host -c . | ssh h1 'mkdir -p {ON_HOST} && tar -C {ON_HOST} -x && cd {ON_HOST} && bash -e setup' &&
"$@" play.json </dev/null &&
ssh h1 tar -C {ON_HOST} -c . | tar -C host -x
"""


def playbook(cases: list[tuple[Table, Case]]) -> list[dict[str, Any]]:
    """One `raw` task observes a case and prepares the next, since a module costs Ansible ten times as much."""
    tasks: list[dict[str, Any]] = []
    look = ""
    for number, (table, case) in enumerate(cases):
        tasks.append({"raw": f"cd {ON_HOST}; {look}bash -e prepare.{number} </dev/null"})
        tasks.append({table.module: case.args, "register": f"r{number}", "ignore_errors": True, **case.keywords})
        look = f"bash observe >seen.{number} 2>&1 </dev/null; "
    tasks.append({"raw": f"cd {ON_HOST}; {look}true"})
    results = ", ".join(f"r{number}" for number in range(len(cases)))
    tasks.append({"debug": {"msg": f"results:{{{{ [{results}] | to_json | b64encode }}}}"}})
    return [{"hosts": "h1", "remote_user": "root", "gather_facts": False, "tasks": tasks}]


def status(result: dict[str, Any]) -> str:
    return next((word for word in ("failed", "skipped", "changed") if result.get(word)), "ok")


def run(cases: list[tuple[Table, Case]], program: list[str]) -> list[Answer]:
    """The tables must all have the same `host`."""
    if not cases:
        return []
    table = cases[0][0]
    with tempfile.TemporaryDirectory(prefix="differ-") as temporary:
        folder, host = Path(temporary), Path(temporary, "host")
        host.mkdir()
        scripts = {f"prepare.{number}": own.preparation(case) for number, (own, case) in enumerate(cases)}
        for name, text in {**scripts, "setup": table.setup, "observe": table.observe}.items():
            (host / name).write_text(f"export LC_ALL=C; cd /\n{text}\n")
        (folder / "play.json").write_text(json.dumps(playbook(cases), indent=1))
        settings = {"ANSIBLE_PIPELINING": "1", "ANSIBLE_NOCOLOR": "1", "XDG_STATE_HOME": str(folder / "state")}
        done = subprocess.run(
            [LAB, *table.lab, "--", "sh", "-c", SESSION, "sh", *program],
            cwd=folder,
            env=os.environ | settings | {"LC_ALL": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        found = re.search(r'"results:([A-Za-z0-9+/=]+)"', done.stdout)
        if done.returncode or not found:
            raise SystemExit(f"{done.stdout[-3000:]}{done.stderr[-2000:]}\n{table.name}: {program[0]} did not finish")
        return [
            Answer(status(result), result, lines(host / f"seen.{number}"))
            for number, result in enumerate(json.loads(base64.b64decode(found[1])))
        ]


def lines(path: Path) -> list[str]:
    """Every byte counts: a carriage return stays, and a last newline leaves an empty line."""
    return path.read_bytes().decode(errors="backslashreplace").split("\n")
