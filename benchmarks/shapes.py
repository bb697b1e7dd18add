"""A shape says what a case's inputs are, and a family what each contender does with them."""

from __future__ import annotations

import importlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import datasets
import interfaces
from harness import Case

REAL_DATA = {"china.jpg": datasets.china, "Fashion-MNIST": datasets.fashion, "iris": datasets.iris}


@dataclass(frozen=True)
class Shape:
    family: str  #: a module of families/
    rows: int
    cols: int
    k: int
    dtype: str = "float64"
    source: str = "overlapping"  #: or "uniform", "documents" or a key of ``REAL_DATA``
    groups: int = 0  #: in the data; 0 means k
    seed: int = 0
    options: dict[str, Any] = field(default_factory=dict)  #: the family's own

    def make_rows(self) -> Any:
        if self.source in REAL_DATA:
            return REAL_DATA[self.source]()
        if self.source == "uniform":
            return (
                np.random.default_rng(self.seed).random((self.rows, self.cols)).astype(self.dtype)
            )
        groups = self.groups or self.k
        if self.source == "documents":
            return datasets.documents(groups, self.rows, self.cols, self.seed)
        return datasets.overlapping(groups, self.rows, self.cols, self.dtype, self.seed)

    def __str__(self) -> str:
        source = "" if self.source == "overlapping" else f"{self.source} "
        precision = " f32" if self.dtype == "float32" else ""
        options = "".join(f", {name}={value}" for name, value in self.options.items())
        return f"{source}{self.rows:,} x {self.cols:,}{precision}, k={self.k}{options}"


def case(
    name: str,
    operation: str,
    shape: Shape,
    target: float = 2,
    patience: float = 2,
    every_interface: bool = False,
) -> Case:
    family = importlib.import_module(f"families.{shape.family}")
    if operation in interfaces.FILE_OPERATIONS:
        contenders = interfaces.file_contenders(operation, family)
    else:
        contenders = family.contenders(operation, shape)
    if every_interface:
        contenders = contenders | interfaces.native_contenders(operation, family, shape)
    return Case(
        name,
        f"{operation}; {shape}",
        lambda: family.make_data(shape) | {"shape": shape},
        contenders,
        target,
        repr(shape),
        patience,
    )
