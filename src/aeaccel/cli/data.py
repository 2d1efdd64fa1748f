"""`aeaccel data`: list and fetch real data sets."""

import os
from typing import TYPE_CHECKING, Any

import typer

from aeaccel.cli.options import Json
from aeaccel.cli.output import print_json
from aeaccel.errors import InputError

if TYPE_CHECKING:
    from aeaccel.datasets import Dataset

app = typer.Typer(help="List and fetch real data sets.", no_args_is_help=True)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """The data sets that packs offer, their terms, and which are on this machine."""
    from aeaccel.datasets import registered

    entries = [_describe(dataset) for dataset in registered().values()]
    if as_json:
        return print_json({"datasets": entries})
    print("\n\n".join(map(_text, entries)))


@app.command()
def fetch(name: str, as_json: Json = False) -> None:
    """Download a data set into AEACCEL_DATA, or else your cache, and check its checksums."""
    from aeaccel.datasets import registered

    datasets = registered()
    if name not in datasets:
        raise InputError(f"no data set is named {name!r}; choose from {', '.join(datasets)}")
    datasets[name].fetch()
    entry = _describe(datasets[name])
    if as_json:
        return print_json(entry)
    print(_text(entry))


def _describe(dataset: "Dataset") -> dict[str, Any]:
    paths = {file: dataset.find(file) for file in dataset.files}
    facts = ("name", "description", "url", "terms", "citation", "example")
    return {
        **{fact: getattr(dataset, fact) for fact in facts},
        "present": all(paths.values()),
        "files": {file: path and str(path) for file, path in paths.items()},
    }


def _text(entry: dict[str, Any]) -> str:
    where = f"not fetched; get it with: aeaccel data fetch {entry['name']}"
    if entry["present"]:
        where = os.path.commonpath(list(entry["files"].values()))
    rows = {"Files": where, "Terms": entry["terms"], "Cite": entry["citation"], "Use": entry["example"]}
    lines = [f"  {label + ':':7}{text}" for label, text in rows.items() if text]
    return "\n".join([f"{entry['name']}: {entry['description']}", *lines])
