import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="it lowers another process's limit on file size")
def test_a_short_soak_loses_nothing_to_faults_kills_or_a_full_disk():
    soak = Path(__file__).parents[2] / "benchmarks/soak.py"
    ended = subprocess.run(
        [sys.executable, soak, "--trials", "500", "--kills", "2"], capture_output=True, text=True, timeout=900
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    figures = json.loads(ended.stdout)
    assert len(figures["faults"]) == 6
    assert figures["attempts cut off"] > 0
