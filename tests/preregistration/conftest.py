import os

import pytest
import time_machine

from tests.support.authority import Authority
from tests.support.locks import Author, new_york


@pytest.fixture
def author(finbench, tmp_path, monkeypatch):
    """In a new repository with one commit, on a Friday in 2024, and with none of the developer's git settings."""
    for name in [name for name in os.environ if name.startswith("GIT_")] + ["FINBENCH_TIMESTAMP", "FINBENCH_TRUST"]:
        monkeypatch.delenv(name, raising=False)
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Ada Byron\nemail = ada@example.com\n[init]\ndefaultBranch = main\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with time_machine.travel(new_york("2024-03-01 09:00"), tick=False) as traveller:
        author = Author(finbench, traveller, tmp_path)
        author.git("init", author.root)
        monkeypatch.chdir(author.root)
        (author.root / "finbench.toml").write_text("[models.scripted]\nbackoff_seconds = 0\nattempts = 2\n")
        author.commit_all()
        yield author


@pytest.fixture
def paid(endpoint):
    return "--model", "scripted", "--base-url", endpoint.url, "--token-price", "1,0.1,4"


@pytest.fixture(scope="session")
def running_authority(tmp_path_factory):
    server = Authority(tmp_path_factory.mktemp("authority"))
    yield server
    server.close()


@pytest.fixture
def authority(running_authority):
    yield running_authority
    running_authority.reset()
