import datetime as dt
import shutil
import subprocess
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization

from finbench.preregistration.timestamps import read_roots, read_stamp, request_stamp
from tests.support.authority import Authority
from tests.support.locks import LEXICON, MONDAY, edit, releases
from tests.support.replay import Reply

TWO = releases(tickers=["T00", "T01"])


@pytest.fixture
def lock(author, authority):
    path = author.small_lock(MONDAY, "--timestamp", authority.url)
    author.at("2024-03-20 12:00")
    return path


def rewrite(author, monkeypatch, dated=f"{MONDAY} 12:00"):
    """Fold the working folder into the lock's own commit, and hand a stranger a clone."""
    author.git("reset", "--soft", "HEAD~")
    author.commit_all("--amend", dated=dated)
    author.git("clone", "--config", "core.autocrlf=true", author.root.as_uri(), author.outside / "stranger")
    monkeypatch.chdir(author.outside / "stranger")


def test_a_timestamp_is_proof_only_to_a_reader_who_trusts_its_authority(author, finbench, authority, lock):
    assert author.git("log", "-2", "--name-only", "--format=").split() == [str(lock.with_suffix(".tsr")), str(lock)]
    (verdict,) = finbench("verify", "--trust", authority.root, "--require-timestamp", "--json").json["locks"]
    assert (verdict["proof"], verdict["stamped_at"]) == ("timestamp", "2024-03-04T17:00:00+00:00")
    (verdict,) = finbench("verify", "--json").json["locks"]
    assert verdict["proof"] == "git" and "anyone could have made" in verdict["notes"][0]
    shutil.copy(authority.root, "root.pem")
    assert "lies in this repository" in finbench("verify", "--trust", "root.pem").stdout
    assert "not a certificate" in finbench.refuses("verify", "--trust", "finbench.toml")


def test_an_amended_commit_fails_under_a_timestamp(author, authority, lock, monkeypatch):
    edit(lock)
    rewrite(author, monkeypatch)
    for trust in ((), ("--trust", authority.root)):
        ((fault, message),) = author.faults(lock, *trust).items()
        assert fault == "timestamp mismatch" and "its commit amended" in message


def test_an_amended_lock_that_is_stamped_again_is_late(author, authority, lock, monkeypatch):
    edit(lock)
    lock.with_suffix(".tsr").write_bytes(request_stamp(lock.read_bytes(), authority.url))
    rewrite(author, monkeypatch)
    assert author.faults("--trust", authority.root)["timestamp late"].startswith("it was stamped 2024-03-20")


def test_an_authority_of_the_authors_own_proves_nothing(author, authority, lock, monkeypatch):
    own = Authority(author.outside / "own")  # under the same name, and with its clock set back
    own.ahead = -dt.timedelta(days=17)
    edit(lock)
    lock.with_suffix(".tsr").write_bytes(request_stamp(lock.read_bytes(), own.url))
    own.close()
    rewrite(author, monkeypatch)
    assert list(author.faults("--trust", authority.root)) == ["timestamp not trusted"]


def test_a_token_whose_time_was_altered_is_not_trusted(author, authority):
    token, roots = request_stamp(b"lock", authority.url), read_roots([authority.root])
    assert read_stamp(token, b"lock", roots).trusted
    altered = read_stamp(token.replace(b"20240301", b"20240201"), b"lock", roots)
    assert altered.at.month == 2 and not altered.trusted
    assert all(read_stamp(token[:size], b"lock", roots) is None for size in range(0, len(token), 37))


def test_a_timestamp_outlives_a_rebase(author, finbench, authority, lock, monkeypatch):
    rewrite(author, monkeypatch, dated=None)
    assert list(author.faults()) == ["late"]
    assert finbench("verify", "--trust", authority.root, "--json").json["proof"] == "timestamp"


def test_a_clock_that_was_set_back_is_caught_by_the_authority(author, finbench, authority):
    author.at(f"{MONDAY} 12:00")
    authority.ahead = dt.timedelta(days=9)
    result = finbench("lock", "b4", *author.events(TWO), *LEXICON, "--timestamp", authority.url, status=1)
    assert "is late: the authority says that it is 2024-03-13" in result.stderr
    assert list(author.faults()) == ["timestamp late"]


def test_when_the_authority_fails_the_lock_stands_and_the_same_command_stamps_it(author, finbench, authority):
    author.at(f"{MONDAY} 12:00")
    stale = request_stamp(b"something else", authority.url)
    authority.server.faults["/stamp"] += [Reply(status=503), Reply(b"<html>"), Reply(stale)]
    command = ("lock", "b4", *author.events(TWO), *LEXICON, "--timestamp", authority.url)
    for cause in ("HTTP 503", "did not answer with a timestamp", "did not answer with a timestamp"):
        assert cause in finbench(*command, status=1).stderr
    assert "no timestamp was committed" in finbench("verify").stdout
    finbench(*command)
    assert finbench("verify", "--trust", authority.root, "--json").json["proof"] == "timestamp"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_openssl_agrees_as_an_authority_and_as_a_verifier(finbench, authority):
    def openssl(*arguments, feed=b""):
        return subprocess.run(["openssl", "ts", *arguments], input=feed, capture_output=True, check=True).stdout

    pem = serialization.Encoding.PEM
    key = authority.key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    Path("signer.pem").write_bytes(key + authority.certificate.public_bytes(pem))
    Path("serial").write_text("01")
    Path("tsa.cnf").write_text(
        "[tsa]\ndefault_tsa = own\n[own]\nserial = serial\nsigner_cert = signer.pem\nsigner_key = signer.pem\n"
        "signer_digest = sha256\ndefault_policy = 1.2.3\ndigests = sha256\naccuracy = secs:1\n"
        "ess_cert_id_alg = sha256\n"
    )
    Path("lock.json").write_bytes(b"{}\n")
    Path("lock.tsr").write_bytes(request_stamp(b"{}\n", authority.url))
    assert b"OK" in openssl("-verify", "-data", "lock.json", "-in", "lock.tsr", "-CAfile", authority.root)

    authority.server.files["/stamp"] = lambda query: openssl(
        "-reply", "-config", "tsa.cnf", "-queryfile", "/dev/stdin", feed=query
    )
    assert read_stamp(request_stamp(b"{}\n", authority.url), b"{}\n", read_roots([authority.root])).trusted
