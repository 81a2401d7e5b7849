"""The run's append-only journal, in SQLite. It has one writer."""

import json
import sqlite3
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from finbench.core.errors import InputError
from finbench.core.hashing import digest
from finbench.harness.models.chat import Message
from finbench.harness.models.pricing import Usage
from finbench.harness.trial import Ending, Json, Trial
from finbench.harness.used import Used

MIGRATIONS = (
    """
    CREATE TABLE trials (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, track TEXT NOT NULL, item TEXT NOT NULL,
        arm TEXT NOT NULL, model TEXT NOT NULL, seed INTEGER NOT NULL, fingerprint TEXT NOT NULL, parent INTEGER
    );
    CREATE TABLE journal (
        position INTEGER PRIMARY KEY, trial INTEGER NOT NULL, kind TEXT NOT NULL, at REAL NOT NULL,
        key TEXT NOT NULL, settles INTEGER, usd REAL, input_tokens INTEGER, output_tokens INTEGER, body TEXT NOT NULL
    );
    CREATE INDEX journal_by_trial ON journal (trial, kind);
    CREATE INDEX outcomes ON journal (trial, key) WHERE kind = 'outcome';
    CREATE TABLE plans (key TEXT PRIMARY KEY, size INTEGER NOT NULL, open TEXT NOT NULL);
    CREATE TABLE messages (digest TEXT PRIMARY KEY, body TEXT NOT NULL);
    """,
)
"""The format version is the number of these that a ledger has had. Add to the end; never edit one."""

_USED = """
SELECT count(*) FILTER (WHERE kind = 'attempt'), total(input_tokens), total(output_tokens),
       total(usd) FILTER (WHERE kind IN ('reply', 'fault')),
       total(json_extract(body, '$.result.cpu_seconds')) FILTER (WHERE kind = 'command')
FROM journal WHERE trial = (SELECT number FROM trials WHERE id = ?) AND position <= ?
"""


class Kind(StrEnum):
    ATTEMPT = "attempt"
    """Written before a request is sent. Its `usd` is the most that the request can cost."""
    REPLY = "reply"
    FAULT = "fault"
    """A reply or a fault settles an attempt. Its `usd` is the cost, or null when that is unknown."""
    COMMAND = "command"
    EXPERIMENT = "experiment"
    NOTE = "note"
    """A value that a trial worked out once, and must find unchanged when it resumes."""
    CHECKPOINT = "checkpoint"
    OUTCOME = "outcome"


@dataclass(frozen=True, slots=True)
class Entry:
    position: int
    kind: Kind
    at: float
    key: str
    """What replay looks the entry up by: the hash of a request or a command. For an outcome, its name."""
    usd: float | None
    body: Json


class Ledger:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @classmethod
    def open(cls, path: Path, *, write: bool = False) -> "Ledger":
        """Open for reading, which is safe during a run, or as the one writer. A missing file reads as empty."""
        try:
            connection = _connect_to_write(path) if write else _connect_to_read(path)
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > len(MIGRATIONS):
                raise InputError(f"{path}: written by a newer finbench (format {version}); upgrade to open it")
            if version < len(MIGRATIONS) and not write:
                connection = _copy_in_memory(connection)
            for number in range(version, len(MIGRATIONS)):
                connection.executescript(f"BEGIN; {MIGRATIONS[number]} PRAGMA user_version = {number + 1}; COMMIT;")
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path}: cannot open the ledger: {error}") from None
        return cls(connection)

    def close(self) -> None:
        self.connection.close()

    def fingerprint_of(self, trial: Trial) -> str | None:
        """As it was when the trial was first planned, if it ever was."""
        row = self.connection.execute("SELECT fingerprint FROM trials WHERE id = ?", (trial.id,)).fetchone()
        return row[0] if row else None

    def number_of(self, trial: Trial) -> int:
        return self.connection.execute("SELECT number FROM trials WHERE id = ?", (trial.id,)).fetchone()[0]

    def register(self, trials: Iterable[Trial]) -> None:
        """Planned trials are listed before any is played, so that scores can count those that never ran."""
        with self.connection:
            self.connection.executemany(
                "INSERT OR IGNORE INTO trials VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((t.id, t.track, t.item, t.arm, t.model, t.seed, t.fingerprint, t.parent) for t in trials),
            )

    def append(
        self,
        trial: Trial,
        kind: Kind,
        key: str,
        body: Json,
        *,
        settles: int | None = None,
        usd: float | None = None,
        usage: Usage | None = None,
    ) -> int:
        """Commit one entry and return its position."""
        tokens = (usage.input_tokens, usage.output_tokens) if usage else (None, None)
        with self.connection:
            position = self.connection.execute(
                "INSERT INTO journal VALUES (NULL, (SELECT number FROM trials WHERE id = ?), ?, ?, ?, ?, ?, ?, ?, ?)",
                (trial.id, kind, time.time(), key, settles, usd, *tokens, json.dumps(body)),
            ).lastrowid
        assert position is not None
        return position

    def finish(self, trial: Trial, ending: Ending) -> None:
        self.append(trial, Kind.OUTCOME, ending.outcome, {"answer": ending.answer, "detail": ending.detail})

    def keep_messages(self, messages: Sequence[Message]) -> list[str]:
        """Store each message once, however many models, seeds and steps send it. The next entry commits them."""
        bodies = [json.dumps(message) for message in messages]
        digests = [digest(body) for body in bodies]
        self.connection.executemany("INSERT OR IGNORE INTO messages VALUES (?, ?)", zip(digests, bodies, strict=True))
        return digests

    def message(self, message_digest: str) -> Message:
        (body,) = self.connection.execute("SELECT body FROM messages WHERE digest = ?", (message_digest,)).fetchone()
        return json.loads(body)

    def entries(self, trial_id: str) -> list[Entry]:
        return self._select("trial = (SELECT number FROM trials WHERE id = ?)", trial_id)

    def entry(self, position: int) -> Entry:
        return self._select("position = ?", position)[0]

    def used(self, trial_id: str, position: float) -> Used:
        """By the trial, up to this position in the journal."""
        calls, input_tokens, output_tokens, usd, cpu = self.connection.execute(_USED, (trial_id, position)).fetchone()
        return Used(calls, int(input_tokens), int(output_tokens), usd, cpu)

    def _select(self, condition: str, value: object) -> list[Entry]:
        rows = self.connection.execute(
            f"SELECT position, kind, at, key, usd, body FROM journal WHERE {condition} ORDER BY position", (value,)
        )
        return [
            Entry(position, Kind(kind), at, key, usd, json.loads(body)) for position, kind, at, key, usd, body in rows
        ]


def _connect_to_write(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path)
    # A commit in this mode survives the death of the process, at a twentieth of the cost of a full sync.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    # Each checkpoint waits for the disk, and by default there would be one every hundred trials.
    connection.execute("PRAGMA wal_autocheckpoint = 8000")
    return connection


def _connect_to_read(path: Path) -> sqlite3.Connection:
    if not path.exists():
        return sqlite3.connect(":memory:")
    uri = path.resolve().as_uri()
    connection = sqlite3.connect(f"{uri}?mode=ro", uri=True)
    try:
        connection.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.OperationalError:
        # In a read-only folder SQLite cannot make its index of the log. With no log, it needs none.
        if path.with_name(f"{path.name}-wal").exists():
            raise
        return sqlite3.connect(f"{uri}?immutable=1", uri=True)
    return connection


def _copy_in_memory(connection: sqlite3.Connection) -> sqlite3.Connection:
    """A reader migrates a copy, and leaves the file as it found it."""
    copy = sqlite3.connect(":memory:")
    connection.backup(copy)
    connection.close()
    return copy
