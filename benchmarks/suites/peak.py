"""The machine's peak rates, and Python calls in which one kernel takes nearly all the time."""

from __future__ import annotations

import ctypes
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from harness import Case, Data, Trial, native_library
from shapes import Shape, case

F32 = "float32"


class Kernel(NamedTuple):
    name: str
    title: str
    operation: str
    shape: Shape
    #: The plain method's work for each row: bytes read, or two for each multiply-add.
    per_row: float
    #: "bytes", or the type that the kernel multiplies.
    unit: str


KERNELS = [
    Kernel(
        "P-nearest",
        "Nearest centre",
        "predict",
        Shape("kmeans", 200_000, 16, 256, F32),
        2 * 16 * 256,
        "int16",
    ),
    Kernel(
        "P-few-centres",
        "Nearest of few centres",
        "predict",
        Shape("kmeans", 1_000_000, 32, 4),
        8 * 32,
        "bytes",
    ),
    Kernel(
        "P-distances",
        "All distances",
        "silhouette",
        Shape("metrics", 8_000, 128, 10, F32),
        2 * 128 * 8_000,
        F32,
    ),
    Kernel(
        "P-diagonal",
        "Diagonal Gaussians",
        "score",
        Shape("mixture", 100_000, 39, 256, F32, options={"kind": "diag"}),
        4 * 39 * 256,
        F32,
    ),
    Kernel(
        "P-full",
        "Full Gaussians",
        "score",
        Shape("mixture", 50_000, 64, 8, options={"kind": "full"}),
        64 * (64 + 3) * 8,
        "float64",
    ),
    Kernel(
        "P-forward",
        "HMM forward pass",
        "score",
        Shape("hmm", 100_000, 100, 64, options={"kind": "categorical", "length": 500}),
        2 * 64 * 64,
        "float64",
    ),
]


def machine(function: str, *arguments: object) -> Trial:
    """The objective is the work done."""
    run = getattr(native_library("peak"), function)
    run.restype = ctypes.c_double
    result = ctypes.c_float()
    return Trial(lambda: run(*arguments, ctypes.byref(result)), float)


def arithmetic(_: Data) -> Trial:
    return machine("multiply_and_add", ctypes.c_long(10**7), ctypes.c_float(0.5))


def memory(_: Data) -> Trial:
    values = np.ones(2**26, np.float32)
    return machine("read_all", values.ctypes.data_as(ctypes.c_void_p), ctypes.c_long(values.size))


def without_peers(kernel: Kernel) -> Case:
    whole = case(kernel.name, kernel.operation, kernel.shape)
    return replace(whole, contenders={"covey": whole.contenders["covey"]})


CASES = [
    Case("P-arithmetic", "float32 multiply-adds in registers", dict, {"machine": arithmetic}),
    Case("P-memory", "reading 256 MB", dict, {"machine": memory}),
    *map(without_peers, KERNELS),
]
