import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a list of JSON records to a file, and give its path."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
