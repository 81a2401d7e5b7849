import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give the list of paths that a reader takes."""

    def write(content, name="input.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [path]

    return write
