import pytest

from tests.sandboxes.cloud.fixtures import STAND_INS


@pytest.fixture(params=STAND_INS)
def vendor(request):
    return request.param


@pytest.fixture
async def stand_in(stand_in_for, vendor):
    return await stand_in_for(vendor)
