"""The contract suite's cases, with the stand-in answering. Each boots a machine, so they wait for `--slow`."""

import inspect

import pytest

from tests.sandboxes import test_contract

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("stand_in"),
    pytest.mark.parametrize("provider", ["firecracker"]),
]

globals().update(
    (name, case)
    for name, case in vars(test_contract).items()
    if name.startswith("test_") and "provider" in inspect.signature(case).parameters
)
