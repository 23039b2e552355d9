"""Workbooks."""

from collections.abc import Collection

import polars as pl

from upwell.errors import UpwellError
from upwell.files.opening import File, opened
from upwell.files.pieces import Table
from upwell.files.typed import frame_table


def open_excel(path: File, expected: Collection[str], encoding: str | None) -> Table:
    import fastexcel

    try:
        with opened(path) as file:
            return frame_table(pl.read_excel(file.read(), infer_schema_length=None), str(path))
    except (fastexcel.FastExcelError, pl.exceptions.NoDataError) as error:
        raise UpwellError(f"{path} is not a workbook with rows on its first sheet.") from error
