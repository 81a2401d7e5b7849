"""10-K to MD&A: finbench beside edgartools, on the same saved filings.

    uv run --with edgartools python benchmarks/mdna.py FILE.htm.gz...

Each side runs in a process of its own, which warms up on the first file and then times every file. The time is CPU
time, from the document in memory to the section's text; the memory is the process's peak, imports included.
"""

import argparse
import gzip
import io
import json
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

SIDES = ("finbench", "edgartools")


def extractor(side: str) -> Callable[[bytes], str]:
    if side == "finbench":
        from finbench.data_fetch.documents.extract import extract

        return lambda raw: extract(io.BytesIO(raw))["text"]
    from edgar.company_reports import TenK

    def item_7(raw: bytes) -> str:
        html = raw.decode(errors="replace")
        # A stand-in for its Filing, which would download the document.
        saved = SimpleNamespace(form="10-K", html=lambda: html, accession_number="", accession_no="", base_dir="")
        return TenK(saved)["Item 7"] or ""

    return item_7


def measure(side: str, files: list[Path], repeats: int) -> None:
    run = extractor(side)
    rows = []
    for file in files:
        raw = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        if not rows:
            run(raw)
        seconds = []
        for _ in range(repeats):
            start = time.process_time()
            text = run(raw)
            seconds.append(time.process_time() - start)
        rows.append({"mb": len(raw) / 1e6, "cpu_s": statistics.median(seconds), "characters": len(text)})
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    print(json.dumps({"version": version(side), "peak_mb": peak_mb, "rows": rows}))


def compare(files: list[Path], repeats: int, peer_python: str) -> None:
    ours, peer = (
        json.loads(subprocess.check_output([python, __file__, "--side", side, f"--repeats={repeats}", *files]))
        for side, python in zip(SIDES, (sys.executable, peer_python), strict=True)
    )
    print(
        f"| Filing | MB | finbench, s | edgartools {peer['version']}, s | Ratio | Characters, each |\n|{' --- |' * 6}"
    )
    for file, a, b in zip(files, ours["rows"], peer["rows"], strict=True):
        times = f"{a['cpu_s']:.3f} | {b['cpu_s']:.3f} | {b['cpu_s'] / a['cpu_s']:.1f}"
        print(f"| {file.name} | {a['mb']:.1f} | {times} | {a['characters']:,}; {b['characters']:,} |")
    a, b = (sum(row["cpu_s"] for row in side["rows"]) for side in (ours, peer))
    print(f"| All | | {a:.3f} | {b:.3f} | {b / a:.1f} | |")
    print(f"\nPeak memory: finbench {ours['peak_mb']:.0f} MB, edgartools {peer['peak_mb']:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="the main documents of 10-Ks, gzipped or not")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer-python", default=sys.executable, help="an interpreter that has edgartools")
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        measure(options.side, options.files, options.repeats)
    else:
        compare(options.files, options.repeats, options.peer_python)
