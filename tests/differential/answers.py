"""Ansible's answers: fresh, from the cache, or kept in the repository."""

import json
import os
from dataclasses import asdict
from pathlib import Path

from . import judge, play
from .table import Answer, Case, Table, digest

CACHE = Path(os.environ.get("FLEETPLAY_TEST_CACHE", Path.home() / ".cache/fleetplay-tests")) / "differential"
RECORDED = Path(__file__).resolve().parent / "recorded"
# An interrupted run loses no more than this.
PER_PLAY = 60


def of_ansible(table: Table, cases: list[Case], again: bool) -> list[Answer]:
    def file(case: Case) -> Path:
        asked = table.module, table.lab, table.setup, table.preparation(case), case.args, case.keywords, table.observe
        return CACHE / f"{digest(*asked)}.json"

    CACHE.mkdir(parents=True, exist_ok=True)
    unknown = [case for case in cases if again or not file(case).exists()]
    for start in range(0, len(unknown), PER_PLAY):
        batch = unknown[start : start + PER_PLAY]
        fresh = play.run([(table, case) for case in batch], ["ansible-playbook"])
        for case, answer in zip(batch, fresh, strict=True):
            file(case).write_text(json.dumps(asdict(answer)))
    return [Answer(**json.loads(file(case).read_text())) for case in cases]


class Recording:
    """A case on each line, with Ansible's answer under `ansible` once it has been asked."""

    def __init__(self, table: Table) -> None:
        self.table, self.path = table, RECORDED / f"{table.name}.jsonl"
        self.rows = [json.loads(line) for line in self.path.read_text().splitlines()] if self.path.exists() else []

    def cases(self) -> list[Case]:
        return [Case(row["state"], row["args"], row.get("keywords", {})) for row in self.rows]

    def answers(self, again: bool) -> list[Answer]:
        asked = [
            (row, case) for row, case in zip(self.rows, self.cases(), strict=True) if again or "ansible" not in row
        ]
        if asked:
            fresh = of_ansible(self.table, [case for _, case in asked], again)
            for (row, _), answer in zip(asked, fresh, strict=True):
                row["ansible"] = asdict(judge.tidy(self.table, answer))
            self.save()
        return [Answer(**row["ansible"]) for row in self.rows]

    def add(self, found: list[tuple[Case, Answer]]) -> None:
        have = {case.id for case in self.cases()}
        self.rows += [asdict(case) | {"ansible": asdict(answer)} for case, answer in found if case.id not in have]
        if self.rows:
            self.save()

    def save(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
