"""`lab` as it runs in the sandbox. It passes its arguments to the host, with any file that the host asks for.

It is copied there as text, so it may import only the standard library.
"""

import json
import os
import socket
import sys

MAX_FILE_BYTES = 256_000


def read(name: str) -> str:
    with open(0 if name == "-" else name, "rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise OSError(0, f"it is larger than {MAX_FILE_BYTES:,} bytes")
    return content.decode("utf-8-sig", errors="replace")


def main() -> int:
    files: dict[str, str] = {}
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(os.environ["FINBENCH_SERVICE"])
        replies = connection.makefile("rb")
        while True:
            connection.sendall(json.dumps({"argv": sys.argv[1:], "files": files}).encode() + b"\n")
            reply = json.loads(replies.readline() or '{"error": "the lab closed the connection"}')
            if "need" not in reply:
                break
            try:
                files[reply["need"]] = read(reply["need"])
            except OSError as error:
                reply = {"error": f"cannot read {reply['need']}: {error.strerror}"}
                break
    if "error" in reply:
        print(f"lab: {reply['error']}", file=sys.stderr)
        return 2
    sys.stdout.buffer.write(reply["output"].encode(errors="replace") + b"\n")
    return reply["exit_code"]


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ConnectionError as error:
        sys.exit(f"lab: the request was too large, or the lab is busy ({error.strerror})")
