"""Where the files that a definition names are found."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any

from onlydata.errors import InputError
from onlydata.shipped import shipped_folder
from onlydata.store.settings import Settings

MAX_DEFINITION_BYTES = 1_000_000


def dataset_folders() -> list[Path]:
    """The only places that a definition with no folder of its own may read from."""
    return [(Settings().home / "datasets").resolve(), shipped_folder("datasets").resolve()]


def locate_file(name: str, folder: Path | None) -> Path:
    """Return the path of a source or coverage file, which need not exist."""
    name = os.path.expanduser(name)  # noqa: PTH111 - Path.expanduser raises on `~old.csv`
    if folder is not None:
        return folder / name
    folders = dataset_folders()
    places = [(base / name).resolve() for base in folders]
    path = next(filter(os.path.isfile, places), places[0])
    if not any(path.is_relative_to(base) for base in folders):
        raise InputError(
            f"{name!r} is outside the datasets folder. Copy the file into {folders[0]} "
            "and give its name alone."
        )
    return path


def read_taxonomy(name: str, folder: Path | None) -> object:
    """Read a file in the `taxonomies` folder in or beside the definition's, or a shipped one."""
    own = [folder / "taxonomies", folder.parent / "taxonomies"] if folder else []
    known = {
        path.stem: path
        for base in reversed([*own, shipped_folder("taxonomies")])
        for path in base.glob("*.json")
    }
    stem = name.removeprefix("taxonomies/").removesuffix(".json")
    if stem not in known:
        raise InputError(
            f"taxonomy: no file {name[:80]!r} in taxonomies/. Write the taxonomy out as an "
            f"object, or name one of: {', '.join(sorted(known))}."
        )
    return read_json(known[stem])


def read_json(path: Path) -> object:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_DEFINITION_BYTES + 1)
        if len(content) > MAX_DEFINITION_BYTES:
            raise ValueError(f"it is larger than {MAX_DEFINITION_BYTES:,} bytes")
        return json.loads(content, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not usable JSON: {error}. Correct the file.") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).most_common(1):
        if count > 1:
            raise ValueError(f"the key {key!r} is given twice")
    return dict(pairs)
