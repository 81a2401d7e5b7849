"""Conformance: the host service."""

import asyncio
import json
import sys

import pytest

CLIENT = """
import os, socket
def connect():
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(os.environ["FINBENCH_SERVICE"])
    return connection
def ask(connection, line):
    try:
        connection.sendall(line + b"\\n")
    except ConnectionError:
        pass
    print(connection.makefile().readline().strip())
"""


@pytest.fixture(autouse=True)
def needs_a_service(backend):
    if backend.name == "docker" and sys.platform != "linux":
        pytest.skip("Docker offers a service only on Linux")


async def double(request):
    return {"twice": 2 * request["n"]}


def replies(episode, script, service=double):
    return [
        json.loads(line) for line in episode.run(episode.python(CLIENT + script), service=service).output.splitlines()
    ]


def test_a_bad_request_gets_a_reason_and_never_reaches_the_service(episode):
    script = """
c = connect()
deep = [b'{"n":' + b"[" * depth + b"]" * depth + b"}" for depth in (100, 100_000)]
for line in [b'{"n": 1}', b"oops", b"[1]", b"\\xff", b'{"n": NaN}', b'{"n": 1e999}', *deep, b'{"n": 2}']:
    ask(c, line)
ask(c, b"x" * (5 << 20))
ask(connect(), b'{"n": 3}')
"""
    first, *bad, second, long, third = replies(episode, script)
    assert [first, second, third] == [{"twice": 2}, {"twice": 4}, {"twice": 6}]
    causes = ["Expecting value", "not an object", "decode", "not finite", "not finite", "64 deep", "64 deep"]
    assert all(cause in reply["error"] for cause, reply in zip(causes, bad, strict=True))
    assert "at most 4,194,304 bytes" in long["error"]


def test_connections_are_bounded(episode):
    (reply,) = replies(episode, """held = [connect() for _ in range(17)]; ask(held[-1], b'{"n": 1}')""")
    assert "at most 16 connections" in reply["error"]


def test_the_request_in_hand_is_finished_and_the_rest_dropped(episode):
    finished = []

    async def slow(request):
        (episode.scratch / "begun").touch()
        await asyncio.sleep(1.5)
        finished.append(request)
        return {}

    script = "c = connect(); c.sendall(b'{}\\n' * 5)\nwhile not os.path.exists('begun'): pass"
    assert replies(episode, script, slow) == []
    assert finished == [{}]


def test_what_the_service_raises_comes_out_of_run(episode):
    with pytest.raises(KeyError, match="n"):
        replies(episode, "ask(connect(), b'{}')")


def test_without_a_service_there_is_no_variable(episode):
    assert episode.run("echo ${FINBENCH_SERVICE-unset}").output == "unset\n"
