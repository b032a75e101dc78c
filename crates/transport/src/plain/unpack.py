"""Unpacks the bundle on stdin into the folder that the argument names, and drops those that lie unused beside it."""

import sys

# Nothing may be imported from the working folder, and Python 2 has no flag for that.
sys.path[:] = filter(None, sys.path)

import os
import shutil
import tempfile
import time
import zlib

KEPT_UNUSED = 7 * 24 * 3600
GZIP = 16 + zlib.MAX_WBITS


def unpack(rest, folder):
    # type: (bytes, bytes) -> None
    at = 0
    while at < len(rest):
        start = rest.index(b"\0", at) + 1
        size, name = rest[at : start - 1].split(b" ", 1)
        at = start + int(size)
        path = os.path.join(folder, name)
        if not os.path.isdir(os.path.dirname(path)):
            os.makedirs(os.path.dirname(path))
        with open(path, "wb") as file:
            file.write(rest[start:at])


def main():
    # type: () -> None
    wanted = sys.argv[1]
    store = os.path.dirname(wanted)
    os.umask(0o077)
    scratch = tempfile.mkdtemp(dir=store)
    try:
        draft = os.path.join(scratch, "draft")
        os.mkdir(draft)
        with os.fdopen(0, "rb") as packed:
            unpack(zlib.decompress(packed.read(), GZIP), draft if isinstance(draft, bytes) else os.fsencode(draft))
        os.rename(draft, wanted)
        for name in os.listdir(store):
            if time.time() - os.path.getmtime(os.path.join(store, name)) > KEPT_UNUSED:
                # The name goes first, so that no job finds half a bundle under it.
                os.rename(os.path.join(store, name), os.path.join(scratch, name))
    except OSError:
        # Another job may have been quicker.
        if not os.path.isdir(wanted):
            raise
    finally:
        shutil.rmtree(scratch)


main()
