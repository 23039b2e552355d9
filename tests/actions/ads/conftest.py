import itertools

import pytest
from ad_reports import report_text


@pytest.fixture
def report(tmp_path):
    """Saves rows, or text, as a report."""
    numbers = itertools.count()

    def save(rows, encoding="utf-8", **options):
        path = tmp_path / f"report{next(numbers)}.csv"
        path.write_bytes((rows if isinstance(rows, str) else report_text(rows, **options)).encode(encoding))
        return path

    return save
