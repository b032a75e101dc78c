"""Unpacks the bundle on stdin into the folder that the argument names, and drops those that lie unused beside it."""

import gzip
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

KEPT_UNUSED = 7 * 24 * 3600


def unpack(rest: bytes, folder: Path) -> None:
    at = 0
    while at < len(rest):
        start = rest.index(b"\0", at) + 1
        size, name = rest[at : start - 1].decode().split(" ", 1)
        at = start + int(size)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(rest[start:at])


def main() -> None:
    wanted = Path(sys.argv[1])
    os.umask(0o077)
    with tempfile.TemporaryDirectory(dir=wanted.parent) as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        unpack(gzip.decompress(sys.stdin.buffer.read()), draft)
        try:
            draft.rename(wanted)
            for other in wanted.parent.iterdir():
                if time.time() - other.stat().st_mtime > KEPT_UNUSED:
                    # The name goes first, so that no job finds half a bundle under it.
                    shutil.move(str(other), scratch)
        except OSError:
            # Another job may have been quicker.
            if not wanted.is_dir():
                raise


main()
