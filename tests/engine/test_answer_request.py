import pytest

from clew.model.errors import InvalidInput


def test_an_answer_cannot_be_asked_for_without_synthesis(store):
    with pytest.raises(InvalidInput, match="search instead"):
        store("answer", query="who mails buyers?", synthesize=False)
