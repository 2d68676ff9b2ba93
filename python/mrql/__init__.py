"""Queries on raw logs, tables and data frames.

>>> import mrql
>>> mrql.query("where status >= 500 count by path", "access.log").to_polars()
"""

from . import _mrql
from ._errors import AssertionFailed, Error, QueryError, RunWarning
from ._mrql import VERSION as __version__
from ._query import describe, explain, query
from ._result import Batch, Result

__all__ = [
    "AssertionFailed",
    "Batch",
    "Error",
    "QueryError",
    "Result",
    "RunWarning",
    "__version__",
    "describe",
    "explain",
    "query",
]

_mrql.locate(_mrql.__file__)
