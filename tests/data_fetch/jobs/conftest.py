import pytest

from finbench.data_fetch.jobs.job import Job
from tests.support.replay import services_at


class Watcher:
    def __init__(self):
        self.said = []

    def progress(self, stage, done, total):
        assert 0 <= done <= total

    def say(self, message):
        self.said.append(message)


@pytest.fixture
def new_job(replay, tmp_path):
    """Jobs that share one cache, with every address on loopback."""
    jobs = []

    def start(url=replay.url, **settings):
        jobs.append(Job(services_at(url, tmp_path / "cache", **settings), Watcher()))
        return jobs[-1]

    yield start
    for job in jobs:
        job.client.close()
