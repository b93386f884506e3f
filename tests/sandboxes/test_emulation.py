"""The rate that an emulated guest's clock is set by."""

import pytest

from sandboxes.errors import LabError
from sandboxes.providers.vm.emulation import counter_rate_khz


@pytest.mark.parametrize(("bogomips", "rate_khz"), [("5192.27", 2_596_135), ("3600.00", 1_800_000)])
def test_the_counters_rate_is_not_the_processors_speed_of_the_moment(bogomips, rate_khz):
    assert counter_rate_khz(f"processor\t: 0\ncpu MHz\t\t: 800.000\nbogomips\t: {bogomips}\n") == rate_khz


def test_a_rate_is_never_guessed():
    with pytest.raises(LabError, match="bogomips"):
        counter_rate_khz("processor\t: 0\ncpu MHz\t\t: 800.000\n")
