import pytest

from tests.support.calling import QUESTION, Called, card_at


@pytest.fixture
def call(endpoint, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    def make(*responses, url=endpoint.url, request=QUESTION, talk=None, **settings):
        if responses:
            endpoint.script(*responses)
        return Called(card_at(url, **settings), talk or (lambda ask: ask(request)))

    return make
