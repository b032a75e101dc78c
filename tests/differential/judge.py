"""Compares two answers to one case."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .table import Answer, Case, Table

COMPATIBILITY = Path(__file__).resolve().parents[2] / "docs/compatibility.md"
# Each program's own words and machinery, and what the status already says.
NEVER_COMPARED = ("changed", "failed", "skipped", "msg", "warnings", "deprecations", "diff", "invocation", "exception")


@dataclass
class Verdict:
    case: Case
    ansible: Answer
    # Empty if the two agree.
    lines: list[str]
    # The words in the documentation, if the difference is meant.
    reason: str | None

    def __str__(self) -> str:
        case = self.case
        asked = f"{case.id} {json.dumps(case.args)} {json.dumps(case.keywords) if case.keywords else ''}"
        state = " ".join(f"{side}={name}" for side, name in case.state.items())
        return "\n    ".join([asked, f"on {state}", *self.lines])


def tidy(table: Table, answer: Answer) -> Answer:
    """Leaves what is compared. Of a failure's result that is nothing."""

    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: masked(item) for name, item in value.items() if name not in table.ignored}
        if isinstance(value, list):
            return [masked(item) for item in value]
        for mask in table.masks if isinstance(value, str) else ():
            value = re.sub(mask, "<>", value)
        return value

    result = {} if answer.status == "failed" else answer.result
    result = {name: value for name, value in result.items() if name not in NEVER_COMPARED}
    return Answer(answer.status, masked(result), masked(answer.host))


def compare(table: Table, case: Case, ansible: Answer, ours: Answer) -> Verdict:
    words = [str(answer.result.get("msg", ""))[:200] for answer in (ansible, ours)]
    ansible, ours = tidy(table, ansible), tidy(table, ours)
    lines = []
    if ansible.status != ours.status:
        lines.append(f"Ansible: {ansible.status} {words[0]!r}; fleetplay: {ours.status} {words[1]!r}")
    else:
        for name in sorted({*ansible.result, *ours.result}):
            both = [answer.result.get(name, ...) for answer in (ansible, ours)]
            if both[0] != both[1]:
                shown = ["absent" if value is ... else json.dumps(value)[:300] for value in both]
                lines.append(f"{name}: {shown[0]} under Ansible, {shown[1]} under fleetplay")
    changes = list(difflib.unified_diff(ansible.host, ours.host, n=0, lineterm=""))[2:]
    sides = {"-": "only after Ansible:  ", "+": "only after fleetplay:"}
    lines += [f"{sides[line[0]]} {line[1:]!r}" for line in changes if line[0] in sides]
    reasons = (known.words for known in table.known if lines and known.applies(case, ansible, ours))
    return Verdict(case, ansible, lines, next(reasons, None))


def undocumented(table: Table) -> list[str]:
    page = COMPATIBILITY.read_text()
    return [
        f"{table.name}: {COMPATIBILITY.name} lacks: {known.words}" for known in table.known if known.words not in page
    ]
