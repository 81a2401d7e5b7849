"""Keeps the start and the end of a command's output, in bounded memory."""

import re

# The confined shell prints this before it reads the command. Output without it can only be the sandbox's own.
STARTED = "finbench-sandbox-started"
_COMPLAINT_BYTES = 4096
# Under `python -c` DuckDB draws its progress bar even into a pipe: thousands of tokens for a query of a few seconds.
_PROGRESS_BAR = re.compile(r"\r *\d{1,3}% ▕[^\r\n]{0,200}?▏ \([^)\r\n]{0,40}\) *".encode())


class Output:
    def __init__(self, limit_bytes: int) -> None:
        self.started = False
        self._head_bytes = limit_bytes // 2
        self._tail_bytes = limit_bytes - self._head_bytes
        self._before = self._head = self._tail = b""
        self._total_bytes = 0

    def add(self, chunk: bytes) -> None:
        if not self.started:
            before, marker, chunk = (self._before + chunk).partition(STARTED.encode())
            self._before, self.started = before[-_COMPLAINT_BYTES:], bool(marker)
        chunk = _PROGRESS_BAR.sub(b"", chunk)
        self._total_bytes += len(chunk)
        room = self._head_bytes - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._tail_bytes :]

    def text(self) -> str:
        gap_bytes = self._total_bytes - len(self._head) - len(self._tail)
        gap = f"\n[... {gap_bytes:,} bytes omitted ...]\n" if gap_bytes else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")

    def complaint(self) -> str:
        """What the back end printed instead of starting the shell."""
        return self._before.decode(errors="replace")
