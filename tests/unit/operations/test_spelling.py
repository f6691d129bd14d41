import pytest

from anabranch.operations.spelling import spell_options
from anabranch.options import Interface


@pytest.mark.parametrize(
    ("message", "python", "http"),
    [
        ("Give --time-format.", "Give `time_format`.", "Give `time_format`."),
        (
            "Give --only-kind or --from",
            "Give `only_kind` or `recompute_from`",
            "Give `kinds` or `recompute_from`",
        ),
        (
            "The file's bad (--replace).",
            "The file's bad (`replace=True`).",
            "The file's bad (`replace=true`).",
        ),
        ("Give --no-header.", "Give `header=False`.", "Give `header=false`."),
    ],
)
def test_flags_are_spelled_for_the_interface(message, python, http):
    assert spell_options(message, Interface.PYTHON) == python
    assert spell_options(message, Interface.HTTP) == http


@pytest.mark.parametrize(
    "message",
    [
        "There is no node 'a --time b'.",
        """There is no node "it's --time".""",
        "Run `anabranch analyze n --window 1d`.",
        "Cannot read old --time.csv or a--time.",
        "Start the server with --no-auth.",
    ],
)
def test_users_text_and_commands_stay_unchanged(message):
    assert spell_options(message, Interface.HTTP) == message
