from datetime import UTC, datetime

import polars as pl
import pytest

from anabranch.errors import LimitError
from tests.support.readers import read_rows


def test_too_many_distinct_fields_are_rejected():
    with pytest.raises(LimitError, match="different fields"):
        read_rows([{"source": 1, "target": 2, f"field{number % 1500}": 3} for number in range(20_000)])


def test_json_records_may_have_nested_list_and_omitted_fields():
    text = '{"from": {"id": 1}, "to": ["a", "b"], "weight": 2}\n{"from": {"id": 2}, "to": "a;b"}\n'
    assert read_rows(text, recipients="none") == [("1", "a", 0, 2), ("1", "b", 0, 2), ("2", "a;b", 0, 1)]


def test_python_record_values_are_taken_literally():
    record = {"source": "a", "target": "b;c", "time": datetime(2023, 11, 14, 22, 13, 20, tzinfo=UTC)}
    assert read_rows([record]) == [("a", "b;c", 1700000000, 1)]


def test_list_column_expands_to_one_row_per_target():
    assert len(read_rows(pl.DataFrame({"from": [1], "to": [[2, 3]]}))) == 2
