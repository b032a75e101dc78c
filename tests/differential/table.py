"""What can be asked of a module and what a host can hold beforehand, and the cases drawn from that."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from random import Random
from typing import Any

# A chance from 0 to 1 of being given, and the values to draw from.
Choices = dict[str, tuple[float, list[Any]]]
BOOLS = [True, True, False]


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def script(name: str) -> str:
    return (Path(__file__).parent / "hosts" / f"{name}.sh").read_text()


@dataclass
class Case:
    # For each side of the host, the name of its state.
    state: dict[str, str]
    args: dict[str, Any]
    keywords: dict[str, Any] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return digest(asdict(self))[:6]


@dataclass
class Answer:
    """What came of a case under one program."""

    status: str
    result: dict[str, Any]
    host: list[str]


@dataclass
class Known:
    """A difference that is meant."""

    # Words of its row in docs/compatibility.md.
    words: str
    # Given the case, Ansible's answer and ours.
    applies: Callable[[Case, Answer, Answer], object]


@dataclass
class Table:
    name: str
    module: str
    arguments: Choices
    # For each side of the host, its states by name, each with the script that brings it about.
    states: dict[str, dict[str, str]]
    # Scripts for bash: once; before each case's states; after each case.
    setup: str
    reset: str
    observe: str
    keywords: Choices = field(default_factory=lambda: {"check_mode": (0.15, [True])})
    # Most cases that fail this test of their arguments are drawn again.
    sensible: Callable[[dict[str, Any]], object] = lambda _: True
    # Fields of the result that are not compared, at any depth.
    ignored: tuple[str, ...] = ()
    # Regular expressions for text in a result or on the host that differs from run to run.
    masks: tuple[str, ...] = ()
    known: tuple[Known, ...] = ()
    lab: tuple[str, ...] = ()

    @property
    def host(self) -> tuple[object, ...]:
        """Tables that agree in this can share a host and a play."""
        return self.lab, self.setup, self.reset, self.observe

    def case(self, seed: str) -> Case:
        """Each part has dice of its own, so that an edit to the table changes few cases."""

        def dice(*part: object) -> Random:
            return Random(repr((self.name, seed, *part)))

        def draw(choices: Choices, attempt: int) -> dict[str, Any]:
            rolls = {name: dice(name, attempt) for name in choices}
            given = [name for name, (chance, _) in choices.items() if rolls[name].random() < chance]
            return {name: rolls[name].choice(choices[name][1]) for name in given}

        drawn = (draw(self.arguments, attempt) for attempt in range(1000))
        args = next(args for args in drawn if self.sensible(args) or dice(args).random() < 0.08)
        state = {side: dice("state", side).choice(list(states)) for side, states in self.states.items()}
        return Case(state, args, draw(self.keywords, 0))

    def preparation(self, case: Case) -> str:
        chosen = (states[case.state[side]] for side, states in self.states.items() if side in case.state)
        return "\n".join([self.reset, *chosen])
