"""The shipped labs are solved in two files, so that two workers share them."""

import pytest

from labapp.coursework.labs.shipped import shipped_sources
from tests.labapp.coursework.shipped.solving import take


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("name", list(shipped_sources())[1::2])
async def test_only_solving_it_earns_full_marks(with_runner, course, instructor, name):
    await with_runner(take, course, instructor, name)
