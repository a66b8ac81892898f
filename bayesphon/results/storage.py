"""The saved form of a result: summary.json, CSV tables, other texts and posterior.nc."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from bayesphon.errors import InputError
from bayesphon.files import to_csv, unescape
from bayesphon.results.folder import (
    check_clear,
    check_unlocked,
    check_writable,
    visible_entries,
    write_folder,
)
from bayesphon.results.result import Result

FORMAT_VERSION = 3  # `migration` lifts earlier ones
SUMMARY = "summary.json"
POSTERIOR = "posterior.nc"
REPORT = "report.html"
_LIBRARIES = (
    "bayesphon",
    "jax",
    "numpyro",
    "optax",
    "arviz-base",
    "arviz-stats",
    "numpy",
    "pandas",
)
_TYPES = {"f": "number", "i": "integer", "u": "integer", "b": "boolean"}  # by NumPy's kind
_BOOKKEEPING = ("format_version", "kind", "settings", "versions", "tables", "texts", "files")
_DECLARED = ("class", "constants")
_NAME = re.compile(r"[^./\\:\x00-\x1f][^/\\:\x00-\x1f]*")  # of a file that stays in its folder


def check_destination(folder: Path, names: Iterable[str], *, overwrite: bool) -> None:
    """Refuse a folder that a result with these files may not be written to."""
    check_writable(folder)
    check_unlocked(folder)
    check_clear(folder, names, _replaceable(folder, overwrite))


def possible_files(kind: type[Result]) -> set[str]:
    """Those that a result of this class may have."""
    tables = {f"{name}.csv" for name in kind.captions}
    return tables | {*kind.text_files, SUMMARY, POSTERIOR, REPORT}


def check_not_replaced(path: Path, folder: Path) -> None:
    """Refuse an input that saving in the folder would replace, by any path or link."""
    if not os.path.isfile(path):  # noqa: PTH113  (unlike Path's, it never raises)
        return
    replaced = [folder / name for name in _written(folder)]
    if any(old.is_file() and path.samefile(old) for old in replaced):
        raise InputError(
            f"{folder}: the new result would replace {path}, which it is made from. "
            "Choose another folder (--out)."
        )


def write_result(
    result: Result, folder: Path, extra: Mapping[str, str], *, overwrite: bool
) -> None:
    """Save a result, with any extra files such as its report."""
    _check_names(result)
    texts = {f"{name}.csv": to_csv(table) for name, table in result.tables.items()}
    texts |= {**result.texts, **extra}
    files = {name: text.encode() for name, text in texts.items()}
    if result.posterior is not None:
        # HDF5 crashes when a write to disk fails, so it writes to memory.
        files[POSTERIOR] = bytes(result.posterior.to_netcdf(engine="h5netcdf"))
    summary = {
        "format_version": FORMAT_VERSION,
        "kind": result.kind,
        "class": type(result).__name__,
        **result.facts,
        "settings": result.settings,
        "constants": result.constants,
        "versions": versions_of(result),
        "tables": {name: _types(table) for name, table in result.tables.items()},
        "texts": list(result.texts),
        "files": [*files, SUMMARY],
    }
    text = json.dumps(_plain(summary), indent=1, ensure_ascii=False, default=_refuse)
    files[SUMMARY] = f"{text}\n".encode()
    write_folder(folder, files, partial(_replaceable, folder, overwrite))


def versions_of(result: Result) -> dict[str, str]:
    """Those of the libraries that made a result: for one that was never saved, the present ones."""
    return result.versions or {name: version(name) for name in _LIBRARIES}


def read_summary(folder: Path) -> dict[str, Any]:
    """A result folder's summary.json."""
    try:
        summary = json.loads((folder / SUMMARY).read_text(encoding="utf-8"))
        missing = [key for key in _BOOKKEEPING if key not in summary]
        newer = summary["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, TypeError, KeyError):
        missing = [SUMMARY]
        newer = False
    if newer:
        raise InputError(f"{folder}: was saved by a newer bayesphon. Upgrade bayesphon to open it.")
    if missing:
        raise InputError(
            f"{folder}: is not a result folder, since it has no {SUMMARY} of bayesphon's. "
            "Give a folder that --out or save() wrote."
        )
    return summary


def read_fields(folder: Path, summary: dict[str, Any]) -> dict[str, Any]:
    """The fields of the `Result` that a folder holds."""
    tables = {}
    texts = {}
    posterior = None
    name = SUMMARY  # the file that is being read
    try:
        for stem, types in summary["tables"].items():
            name = f"{stem}.csv"
            tables[stem] = _read_table(folder / name, types)
        for name in summary["texts"]:
            texts[name] = (folder / name).read_text(encoding="utf-8-sig")
        if POSTERIOR in summary["files"]:
            import xarray  # MAP results do without it

            name = POSTERIOR
            with xarray.open_datatree(folder / name, engine="h5netcdf") as tree:
                posterior = tree.load()
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder / name}: is missing or damaged ({error}). Restore it, or fit again."
        ) from None
    facts = {key: value for key, value in summary.items() if key not in _BOOKKEEPING + _DECLARED}
    return {
        "settings": summary["settings"],
        "facts": facts,
        "tables": tables,
        "posterior": posterior,
        "texts": texts,
        "versions": summary["versions"],
        "constants": summary.get("constants", {}),
    }


def _replaceable(folder: Path, overwrite: bool) -> list[str]:
    if visible_entries(folder) and not overwrite:
        raise InputError(
            f"{folder}: the folder is not empty. Choose another, or replace the result in it with "
            "--overwrite (overwrite=True in Python)."
        )
    return _written(folder)


def _written(folder: Path) -> list[str]:
    """The files of the result that is in a folder, if one is."""
    try:
        return list(read_summary(folder)["files"])
    except InputError:
        return []


def _types(table: pd.DataFrame) -> list[str]:
    return [_TYPES.get(dtype.kind, "text") for dtype in table.dtypes]


def _read_table(path: Path, types: list[str]) -> pd.DataFrame:
    read_as = {position: int if kind == "integer" else str for position, kind in enumerate(types)}
    table = pd.read_csv(path, dtype=read_as, keep_default_na=False, encoding="utf-8")
    table = table.rename(columns=unescape)
    for name, kind in zip(table.columns, types, strict=True):
        column = table[name]
        if kind == "text":
            table[name] = column.map(unescape)
        elif kind == "boolean":
            table[name] = column == "True"
        elif kind == "number":
            table[name] = column.mask(column == "", "nan").to_numpy(object).astype(float)
    return table


def _plain(value: Any) -> Any:
    """What strict JSON can hold."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's, JAX's and pandas'
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _check_names(result: Result) -> None:
    """A result of a user's own may have names that its folder could not give back."""
    if taken := [name for name in result.facts if name in _BOOKKEEPING + _DECLARED]:
        raise InputError(f"The fact '{taken[0]}' has a name that {SUMMARY} needs. Rename it.")
    files = [SUMMARY, POSTERIOR, REPORT, *(f"{name}.csv" for name in result.tables), *result.texts]
    folded = [name.casefold() for name in files]
    for name in files:
        if not _NAME.fullmatch(name) or folded.count(name.casefold()) > 1:
            raise InputError(
                f"The result's table or text '{name}' cannot be a file of its own. Give it a name "
                "that no other has, with no slash or colon, and no dot at the start."
            )


def _refuse(value: Any) -> None:
    raise InputError(
        f"A result's facts, settings and constants are saved as JSON, and a {type(value).__name__} "
        "cannot be. Keep numbers, texts, lists and dicts there, and the rest in its tables."
    )
