"""A kept sandbox, with the stand-in answering. It boots a machine, so it waits for `--slow`."""

import pytest

from tests.sandboxes import test_keep
from tests.sandboxes.test_keep import keep  # noqa: F401


@pytest.mark.slow
@pytest.mark.usefixtures("stand_in")
async def test_the_shell_has_a_real_terminal(keep):  # noqa: F811
    await test_keep.test_the_shell_has_a_real_terminal(keep, "firecracker")
