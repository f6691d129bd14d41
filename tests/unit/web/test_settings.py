import pytest

from anabranch.web.settings import Settings


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (Settings(), False),
        (Settings("::1"), False),
        (Settings("localhost"), False),
        (Settings("0.0.0.0"), True),
        (Settings("::"), True),
        (Settings(""), True),
        (Settings(allowed_hosts=("graphs.example",)), True),
        (Settings(require_tokens=True), True),
    ],
)
def test_server_needs_tokens_unless_only_on_loopback(settings, expected):
    assert settings.needs_tokens is expected
