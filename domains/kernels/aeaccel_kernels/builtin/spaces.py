"""Config spaces live beside the kernels as data, so that adding a config keeps earlier timings valid."""

import csv
from pathlib import Path

from aeaccel_kernels import Config


def space(name: str) -> list[Config]:
    with Path(__file__).with_name(f"{name}_configs.csv").open() as file:
        return [{column: int(value) for column, value in row.items()} for row in csv.DictReader(file)]
