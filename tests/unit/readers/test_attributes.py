from contextlib import ExitStack

import pytest

from anabranch.readers.attributes import read_attributes
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.inputs import open_inputs
from tests.support.readers import build_upload


def read_attribute_dicts(text, node=None, **options):
    options = ReadOptions(**options)
    with ExitStack() as stack:
        result = read_attributes(
            open_inputs(build_upload(text), options, stack)[0], options, None, node, None
        )
    return dict(zip(result.nodes, result.values.to_dicts(), strict=True))


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ("team,node\nred,ann\nblue,bob\n", None),
        ("User ID,team\nann,red\nbob,blue\n", None),
        ("team,Player\nred,ann\nblue,bob\n", "player"),
    ],
)
def test_node_column_name_identifies_header(text, node):
    assert read_attribute_dicts(text, node) == {"ann": {"team": "red"}, "bob": {"team": "blue"}}


def test_value_resembling_column_name_is_not_header():
    assert list(read_attribute_dicts("ann,member\nbob,guest\n")) == ["ann", "bob"]
    assert list(read_attribute_dicts("ann,ID\nbob,US\ncy,ID\n")) == ["ann", "bob", "cy"]
    assert list(read_attribute_dicts("ann,ID\nbob,US\n", header=False)) == ["ann", "bob"]


def test_node_labels_are_normalized_as_in_interactions():
    assert list(read_attribute_dicts("node,team\nJose\u0301,red\n")) == ["Jos\u00e9"]
