from tests.docs.reference import PATH, render_reference


def test_reference_page_matches_registry():
    assert PATH.read_text() == render_reference(), "Run `python -m tests.docs.reference`."
