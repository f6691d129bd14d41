import pytest

from anabranch.errors import BadInputError
from anabranch.storage.database import Database


@pytest.mark.parametrize(
    "password", ["secret", "hun@secret", "a@b@secret", "se/cr@et", "p@ss/secret", "a:b#secret?"]
)
def test_password_is_parsed_completely_and_masked(password):
    database = Database(f"postgres://ann:{password}@localhost:5432/x?password=secret&application_name=a@b")
    assert database.url.password == password
    assert str(database) == "postgresql://ann:***@localhost:5432/x"


@pytest.mark.parametrize(
    "address",
    [
        "host=localhost password=secret",
        "Server=localhost;Password=secret",
        "ann:secret@localhost/x",
        "postgresql:/ann:secret@localhost/x",
        "mysql://ann:secret@localhost/x",
    ],
)
def test_unsupported_address_error_omits_password(address):
    with pytest.raises(BadInputError) as raised:
        Database(address)
    assert "secret" not in str(raised.value)
