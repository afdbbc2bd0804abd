import socket
import tempfile

import pytest


@pytest.fixture(scope="module")
def isolated():
    """Refuses to go on where Ray could reach anything, and gives it a folder that is removed."""
    addresses = socket.if_nameindex()
    if [name for _, name in addresses] != ["lo"]:
        pytest.skip("Run these through test_ray.py, which gives them a network namespace.")
    # Not pytest's folder, whose path is too long for a Unix socket.
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("RAY_TMPDIR", folder)
        patch.delenv("RAY_ADDRESS", raising=False)
        yield
