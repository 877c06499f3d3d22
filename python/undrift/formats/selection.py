"""The rows that pass a user's filter, which is one of polars' expressions or its SQL."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..forks import check_polars_runs
from ..localizations import row_flags
from .layout import Header
from .table import Mask

if TYPE_CHECKING:
    import polars as pl
    from numpy.typing import ArrayLike

Where: TypeAlias = "str | pl.Expr | ArrayLike"

_EXAMPLE = """as in "sigma [nm]" < 200 AND frame BETWEEN 100 AND 5000"""


def as_expression(where: Where) -> pl.Expr | None:
    """None for a filter that is given row by row."""
    import polars as pl

    if not isinstance(where, str):
        return where if isinstance(where, pl.Expr) else None
    try:
        expression = pl.sql_expr(where)
    except pl.exceptions.PolarsError as error:
        raise _faulty(where, error) from None
    if not expression.meta.eq(expression.meta.undo_aliases()):
        raise _faulty(where, "it ends in a stray word")
    return expression


def describe(where: Where) -> str:
    """The filter, for the settings of a trace."""
    return "given row by row" if as_expression(where) is None else str(where)


def select(where: Where, header: Header, column: Callable[[int], NDArray[Any]], rows: int) -> Mask:
    """`column` gives the values at a place in `header`. A row with a missing value fails."""
    import polars as pl

    expression = as_expression(where)
    if expression is None:
        return row_flags(np.asarray(where), rows, "where, unless it is an expression,")
    check_polars_runs()
    names = dict.fromkeys(expression.meta.root_names())
    if not names:
        raise _faulty(where, "it names no column")
    table = pl.DataFrame({name: _series(column(_place(name, header))) for name in names})
    try:
        passed = table.select(expression)
        if _compares_a_condition(expression, table):
            raise _faulty(where, "it compares a condition with a number; join conditions by AND")
    except pl.exceptions.PolarsError as error:
        raise _faulty(where, error) from None
    if passed.dtypes != [pl.Boolean] or len(passed) != rows:
        raise _faulty(where, "it is not true or false for each row")
    return passed.to_series().fill_null(False).to_numpy()


def _place(name: str, header: Header) -> int:
    found = header.titled(name)
    if len(found) != 1:
        raise InputError(
            f"the filter names {name!r}, and there {'are several' if found else 'is no'} such "
            f"column{'s' * bool(found)} among {header}. Put a name with spaces or brackets in "
            f"double quotes, and text in single ones, {_EXAMPLE}"
        )
    return found[0].place


def _series(values: NDArray[Any]) -> pl.Series:
    import polars as pl

    if values.dtype.kind in "biuf":
        # Polars would take NaN for the largest number, and divide integers without a remainder.
        typed = values if values.dtype.char in "?f" else values.astype(np.float64)
        return pl.Series(typed, nan_to_null=True)
    text = pl.Series(values.astype(str))
    words = text.str.to_lowercase()
    return words == "true" if words.is_in(["true", "false"]).all() else text


def _compares_a_condition(expression: pl.Expr, table: pl.DataFrame) -> bool:
    """SQL reads `1 < a < 9` as `(1 < a) < 9`, which every row passes; `a < 1 & b > 2` likewise."""
    import polars as pl

    def kind(part: pl.Expr) -> pl.DataType:
        return table.lazy().select(part).collect_schema().dtypes()[0]

    parts = expression.meta.pop()
    conditions = [part for part in parts if kind(part) == pl.Boolean and part.meta.pop()]
    mixed = len(parts) == len(conditions) + 1 == 2 and any(kind(p).is_numeric() for p in parts)
    return (mixed and kind(expression) == pl.Boolean) or any(
        _compares_a_condition(part, table) for part in parts
    )


def _faulty(where: Where, cause: object) -> InputError:
    reason = str(cause).partition("\n")[0]
    return InputError(f"the filter {where!s} is faulty: {reason}. Write it {_EXAMPLE}")
