"""The one place where public functions' arguments are checked: each takes effect, or raises."""

import inspect
import reprlib
from collections.abc import Callable, Mapping
from functools import partial, wraps
from numbers import Integral, Real
from os import PathLike
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal, NamedTuple, TypeVar, Union, cast, get_args, get_origin

import numpy as np
import pandas as pd
from anndata import AnnData

from .._experiment.matrices import require_anndata
from .._runtime import log
from .._runtime.settings import require_n_jobs
from .._runtime.threads import serial_blas
from .docs import filled

F = TypeVar("F", bound=Callable[..., Any])


class ArgumentError(TypeError, ValueError):
    """An argument is not what the signature says, in its type or in its value."""


class NoEffect(NamedTuple):
    """When an argument, if it is not at its default, would be ignored."""

    name: str
    #: Takes all arguments as attributes.
    when: Callable[[Any], Any]
    reason: str
    remedy: str = "Leave it out"


def _is_number(value: Any, kind: type = Real) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool) and value == value


#: For each annotation: what it takes, and that in words.
_KINDS: dict[Any, tuple[Callable[[Any], bool], str]] = {
    NoneType: (lambda value: value is None, "None"),
    bool: (
        lambda value: isinstance(value, Integral | np.bool_) and value in (0, 1),
        "True or False",
    ),
    int: (lambda value: _is_number(value, Integral), "a whole number"),
    float: (_is_number, "a number"),
    # Conditions and clusters may be named 1 and 2.
    str: (lambda value: isinstance(value, str) or _is_number(value), "text"),
    Mapping: (lambda value: isinstance(value, Mapping), "a dict"),
    PathLike: (lambda value: isinstance(value, PathLike), "a path"),
    pd.DataFrame: (lambda value: isinstance(value, pd.DataFrame), "a DataFrame"),
}


def _options(annotation: Any) -> list[tuple[Callable[[Any], bool], str]]:
    """Return a test and a description for each kind of value that an annotation allows."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return [option for member in members for option in _options(member)]
    if origin is Literal:
        return [(partial(_is_choice, choice), repr(choice)) for choice in members]
    if (origin or annotation) in _KINDS:
        return [_KINDS[origin or annotation]]
    # What a collection holds depends on the data, so the function looks at that when it reads it.
    return [(lambda value: value is not None and not isinstance(value, bool), "")]


def _is_choice(choice: Any, value: Any) -> bool:
    return isinstance(value, type(choice)) and value == choice


def generator(random_state: Any) -> np.random.Generator:
    """Return the generator for a seed."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be a whole number of at least 0, or None, not {random_state!r}."
        ) from None


def _check_for(parameter: inspect.Parameter) -> Callable[[Any], object]:
    if parameter.annotation is AnnData:
        return require_anndata
    if parameter.annotation == AnnData | None:
        return lambda value: None if value is None else require_anndata(value)
    if own := {"random_state": generator, "n_jobs": require_n_jobs}.get(parameter.name):
        return cast(Callable[[Any], object], own)
    options = _options(parameter.annotation)

    def check(value: Any) -> None:
        if value is not parameter.default and not any(takes(value) for takes, _ in options):
            allowed = " or ".join(dict.fromkeys(words or "values" for _, words in options))
            raise ArgumentError(f"{parameter.name} must be {allowed}, not {reprlib.repr(value)}.")

    return check


def public(*idle: NoEffect) -> Callable[[F], F]:
    """Make a function public: fill its docstring, and check each call against its signature.

    While it runs, BLAS adds no threads to ours, and no message is logged twice.
    """

    def decorate(function: F) -> F:
        function.__doc__ = filled(function.__doc__)
        parameters = inspect.signature(function).parameters
        checks = {name: _check_for(parameter) for name, parameter in parameters.items()}
        defaults = {name: parameter.default for name, parameter in parameters.items()}

        @wraps(function)
        def checked(*args: Any, **kwargs: Any) -> Any:
            given = dict(zip(parameters, args, strict=False)) | kwargs
            for name, value in given.items():
                if name in checks:  # Python names any other
                    checks[name](value)
            for name, when, reason, remedy in idle:
                changed = name in given and not np.array_equal(given[name], defaults[name])
                if changed and when(SimpleNamespace(**defaults | given)):
                    raise ValueError(f"{name} has no effect, since {reason}. {remedy}.")
            with serial_blas, log.without_repeats():
                return function(*args, **kwargs)

        return cast(F, checked)

    return decorate
