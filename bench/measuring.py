"""What bench/run and bench/scale share."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAB = HERE.parent / "tests/lab"
CACHE = Path(os.environ.get("FLEETPLAY_BENCH_CACHE", Path.home() / ".cache/fleetplay-bench"))


@dataclass
class Ran:
    seconds: float
    megabytes: float
    """The peak of its largest process."""
    cpu_seconds: float
    succeeded: bool
    output: str

    def recap(self) -> list[tuple[str, ...]]:
        return sorted(re.findall(r"^(\S+)\s+: ok=(\d+)\s+changed=(\d+).*skipped=(\d+)", self.output, re.MULTILINE))

    def checked(self) -> "Ran":
        if not self.succeeded:
            sys.exit(f"{self.output[-2000:]}\nbench: that run failed")
        return self


def measure(command: list[str], environment: dict[str, str] | None = None) -> Ran:
    """Each run has a state folder of its own, so none leans on another's."""
    with tempfile.TemporaryFile("w+") as log, tempfile.TemporaryDirectory() as state:
        env = {**os.environ, "XDG_STATE_HOME": state, **(environment or {})}
        began = time.monotonic()
        child = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - began
        log.seek(0)
        return Ran(seconds, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime, status == 0, log.read())


def built_fleetplay() -> str:
    subprocess.run(["cargo", "build", "--release", "--locked", "--bin", "fleetplay"], cwd=HERE.parent, check=True)
    return str(HERE.parent / "target/release/fleetplay")
