"""Runs in the sandbox after each turn, and offers capabilities/ to the lab as a new version.

It is copied there as text, so it may import only the standard library.
"""

import json
import os
import subprocess
import sys

FOLDER = "capabilities"
MOST_BYTES = 200_000


def read() -> dict[str, str]:
    files, room = {}, MOST_BYTES
    for folder, below, names in os.walk(FOLDER):
        below[:] = sorted(name for name in below if name != "__pycache__")
        for path in (os.path.join(folder, name) for name in sorted(names)):
            if os.path.isfile(path):
                if (room := room - os.path.getsize(path)) < 0:
                    raise ValueError(f"it may hold at most {MOST_BYTES:,} bytes")
                with open(path, encoding="utf-8", newline="") as stream:
                    try:
                        files[os.path.relpath(path, FOLDER)] = stream.read()
                    except UnicodeDecodeError:
                        raise ValueError(f"{path} is not UTF-8 text") from None
    return files


if __name__ == "__main__":
    try:
        offered = json.dumps(read(), ensure_ascii=False).encode()
    except (OSError, ValueError) as error:
        sys.exit(f"capabilities/ was not saved: {error}")
    sys.exit(subprocess.run(["lab", "capabilities", "--save"], input=offered).returncode)
