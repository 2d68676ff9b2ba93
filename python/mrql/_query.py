"""`query`, `explain` and `describe`."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, Protocol, TypedDict, Union

from ._errors import AssertionFailed, QueryError, RunWarning
from ._mrql import Call, Frame
from ._parameters import spell
from ._result import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


class ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Path = Union[str, os.PathLike[str]]
Input = Union[Path, ArrowStream]


class Options(TypedDict, total=False):
    """Each is the flag of `mrql run` that has its name."""

    input_format: str | None
    types: str | None
    encoding: str | None
    verbatim: bool
    bad_rows: Literal["skip", "fail"] | None
    max_record_size: int | str | None
    timezone: str | None
    geoip: Path | Sequence[Path] | None
    strict: bool
    threads: int | None
    memory: int | str | None
    temp_dir: Path | None
    stats_dir: Path | None
    no_history: bool


class QueryOptions(Options, total=False):
    """Those that only a query takes."""

    since: str | None
    until: str | None
    output: Path | None
    with_query: bool
    incremental: bool
    incremental_size: int | str | None


def query(
    text: str | os.PathLike[str],
    *files: Input | Sequence[Input],
    inputs: Mapping[str, Input | Sequence[Input]] | None = None,
    params: Mapping[str, object] | None = None,
    **options: Unpack[QueryOptions],
) -> Result:
    """Runs a query to its end, and returns the result that has no `into`.

    `text` is the query, or a `pathlib.Path` of its file. `files` are what its first source reads: paths, globs, or
    frames, which are any objects with `__arrow_c_stream__`. `inputs` are the same for sources by name. `params` replace
    the values of its `param`s. `options` are named as the flags of `mrql run` are, as in `timezone="Europe/Berlin"`,
    `memory="2G"` or `output="page.html"`.
    """
    return _result(*_call(text, files, inputs or {}, params or {}, options).run())


def explain(
    text: str | os.PathLike[str],
    *files: Input | Sequence[Input],
    inputs: Mapping[str, Input | Sequence[Input]] | None = None,
    params: Mapping[str, object] | None = None,
    **options: Unpack[QueryOptions],
) -> str:
    """The plan that `query` would run, as `mrql explain` shows it."""
    return _call(text, files, inputs or {}, params or {}, options).explain()


def describe(file: Input | Sequence[Input], /, *files: Input | Sequence[Input], **options: Unpack[Options]) -> Result:
    """A row for each column of some files or frames, with its type, its range and its commonest values."""
    call = _start(options, Options.__annotations__)
    _bind(call, None, [file, *files])
    return _result(*call.describe())


def _result(frame: Frame, profile: str, warned: list[str], failed: list[str]) -> Result:
    result = Result(frame, json.loads(profile))
    for message in warned:
        warnings.warn(message, RunWarning, stacklevel=3)
    if failed:
        error = AssertionFailed("\n".join(failed))
        error.result = result
        raise error
    return result


def _start(options: Mapping[str, object], names: Collection[str]) -> Call:
    for name in options:
        if name not in names:
            raise TypeError(f"there is no option {name!r}; the options are {', '.join(names)}")
    return Call(dict(options))


def _call(
    text: str | os.PathLike[str],
    files: Sequence[object],
    inputs: Mapping[str, object],
    params: Mapping[str, object],
    options: QueryOptions,
) -> Call:
    call = _start(options, QueryOptions.__annotations__)
    if isinstance(text, os.PathLike):
        call.read_query(text)
    elif isinstance(text, str) and text.endswith(".mr") and os.path.isfile(text):
        raise QueryError(f"a str is the text of a query; for a file, pass `pathlib.Path({text!r})`")
    else:
        call.set_text(text)
    for name, value in params.items():
        call.set(name, None if value is None else spell(value))
    for file in files:
        _bind(call, None, file)
    for name, given in inputs.items():
        _bind(call, name, given)
    return call


def _bind(call: Call, source: str | None, given: object) -> None:
    if isinstance(given, (str, os.PathLike)):
        call.add_path(source, given)
    elif hasattr(given, "__arrow_c_stream__"):
        call.add_stream(source, given.__arrow_c_stream__())
    elif isinstance(given, (list, tuple)):
        # With no input at all, the source would read the path that the query names.
        if not given:
            raise ValueError("a list of inputs is empty")
        for each in given:
            _bind(call, source, each)
    else:
        advice = "; collect it first" if hasattr(given, "collect") else ""
        raise TypeError(f"an input is a path or has `__arrow_c_stream__`, and a {type(given).__name__} has not{advice}")
