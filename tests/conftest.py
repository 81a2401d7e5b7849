import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real texts and prices, which are licensed and so are not in the repository."""
    folder = os.environ.get("FINBENCH_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set FINBENCH_TEST_DATA to the folder of real data")
    return Path(folder).resolve()
