"""Every file here has a list `TABLES`."""

import importlib
import pkgutil

from ..table import Table


def select(wanted: list[str]) -> list[Table]:
    """A whole name means that table alone, anything else all that start so."""
    files = [importlib.import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__)]
    tables = {table.name: table for file in files for table in file.TABLES}
    names = []
    for start in wanted or [""]:
        found = [start] if start in tables else [name for name in tables if name.startswith(start)]
        if not found:
            raise SystemExit(f"no table starts with `{start}`. There are: {', '.join(tables)}")
        names += found
    return [tables[name] for name in names]
