import pytest

from sandboxes.policy.pricing import Rates, dollars, estimate


def test_each_model_prices_its_own_measure():
    rates = Rates(open_second_usd=1, cpu_second_usd=10, gb_second_usd=100, call_usd=7, flat_month_usd=50)
    cost = estimate(cpu_s=2, memory_mb_s=512, wall_s=9, calls=3, rates=rates)
    assert (cost.per_second_usd, cost.per_call_usd) == (9 + 20 + 50, 21)
    assert cost.months[0].usd == {"per_second": 79 * 3000, "per_call": 21 * 3000, "flat": 50}
    # 10,000 runs of 9 s are a little more than one sandbox's day.
    assert cost.months[1].usd["flat"] == 100


def test_the_example_rates_give_each_model_a_workload_that_it_suits():
    short = estimate(cpu_s=0.02, memory_mb_s=1, wall_s=0.05, calls=1)
    long = estimate(cpu_s=30, memory_mb_s=3000, wall_s=30, calls=1)
    assert [month.cheapest for month in short.months] == ["per_second", "per_second", "flat"]
    assert [month.cheapest for month in long.months] == ["per_call"] * 3


def test_nothing_is_called_cheapest_while_one_price_is_unknown():
    assert {month.cheapest for month in estimate(None, None, wall_s=1, calls=1).months} == {None}


@pytest.mark.parametrize(
    ("usd", "shown"),
    [(None, "not metered"), (0, "$0"), (4.26e-7, "$0.00000043"), (2e-4, "$0.0002"), (0.6, "$0.60"), (6000.4, "$6,000")],
)
def test_a_small_sum_is_not_rounded_to_nothing(usd, shown):
    assert dollars(usd) == shown
