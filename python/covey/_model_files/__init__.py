"""Saves and loads the JSON model files that C++ and the command line use too.

Each module of this package handles some kinds of file. It defines ``KINDS``, ``from_file(file)``
and ``to_file(estimator)``, which gives None for another module's estimator.
"""

from __future__ import annotations

import errno
import functools
import importlib
import inspect
import json
import os
import pkgutil
from types import ModuleType
from typing import Any

import numpy as np

from covey import _core
from covey._scaled import ScaledModel
from covey._validation import set_column_names

Path = str | os.PathLike[str]


def save(model: Any, path: Path) -> None:
    """Writes a fitted estimator to ``path``, which is replaced in one step or left as it was."""
    estimator = model.estimator if isinstance(model, ScaledModel) else model
    files = (module.to_file(estimator) for module in _modules())
    file = next((file for file in files if file is not None), None)
    if file is None:
        raise TypeError(f"a {type(estimator).__name__} cannot be saved; expected a covey estimator")
    file.columns = list(getattr(model, "feature_names_in_", []))
    if isinstance(model, ScaledModel):
        file.scaling = model._scaling()
    record = {"estimator": type(estimator).__name__, "parameters": _plain_parameters(estimator)}
    file.fit_json = json.dumps(record)
    try:
        _core.save_model(file, os.fspath(path))
    except ValueError as error:
        raise OSError(str(error)) from None


def load(path: Path) -> Any:
    """The fitted estimator in a model file.

    One that was fitted on scaled columns comes inside a :class:`covey.ScaledModel`.
    """
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    file = _core.load_model(os.path.abspath(path))
    module = next((module for module in _modules() if file.kind in module.KINDS), None)
    if module is None:
        known = ", ".join(kind for module in _modules() for kind in module.KINDS)
        raise ValueError(f"{path}: the model's kind is {file.kind!r}; expected one of {known}")
    estimator = module.from_file(file)
    _restore_parameters(estimator, json.loads(file.fit_json))
    scaling = file.scaling
    if scaling.kind != _core.ScalingKind.none:
        return ScaledModel(
            estimator, scaling.kind.name, scaling.offset, scaling.scale, scaling.shift, file.columns
        )
    set_column_names(estimator, file.columns)
    return estimator


@functools.cache
def _modules() -> list[ModuleType]:
    return [importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)]


@functools.cache
def _defaults(estimator_type: type) -> dict[str, Any]:
    parameters = inspect.signature(estimator_type).parameters.values()
    return {p.name: p.default for p in parameters if p.kind != p.VAR_KEYWORD}


def _parameters(estimator: Any) -> dict[str, Any]:
    """As ``get_params``, which takes longer than the rest of loading a small model."""
    return {name: getattr(estimator, name) for name in sorted(_defaults(estimator.__class__))}


def _is_default(estimator: Any, name: str, value: Any) -> bool:
    return _is_plain(value) and value == _defaults(estimator.__class__).get(name, ...)


def _is_plain(value: Any) -> bool:
    """Whether a model file holds the value exactly."""
    if isinstance(value, int | float):
        return abs(value) <= 2**53
    if isinstance(value, list):
        return bool(value) and all(isinstance(item, str) for item in value)
    return value is None or isinstance(value, str)


def _as_json(value: Any) -> Any:
    if isinstance(value, tuple | set | frozenset):
        return list(value) if isinstance(value, tuple) else sorted(value, key=str)
    return value.item() if isinstance(value, np.generic) else value


def _plain_parameters(estimator: Any) -> dict[str, Any]:
    """The constructor's arguments that are not defaults, arrays or particular to this machine."""
    values = {name: _as_json(value) for name, value in _parameters(estimator).items()}
    return {
        name: value
        for name, value in values.items()
        if _is_plain(value) and not _is_default(estimator, name, value) and name != "n_threads"
    }


def _restore_parameters(estimator: Any, record: Any) -> None:
    """Sets the recorded arguments, except those that the model itself has decided."""
    if not isinstance(record, dict) or record.get("estimator") != type(estimator).__name__:
        return
    saved = record.get("parameters")
    known = _defaults(estimator.__class__)
    for name, value in saved.items() if isinstance(saved, dict) else ():
        if name in known and _is_default(estimator, name, getattr(estimator, name)):
            setattr(estimator, name, value)
