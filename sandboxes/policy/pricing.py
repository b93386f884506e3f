"""What a run would cost under three ways of pricing. The rates are examples, and no vendor's."""

import math
from dataclasses import dataclass

DAYS_IN_MONTH = 30
MONTH_S = DAYS_IN_MONTH * 24 * 3600
RUNS_A_DAY = (100, 10_000, 1_000_000)


@dataclass(frozen=True)
class Rates:
    open_second_usd: float = 0.000_01
    cpu_second_usd: float = 0.000_02
    gb_second_usd: float = 0.000_005
    call_usd: float = 0.000_2
    flat_month_usd: float = 20  # For one sandbox that is always on, and plays one run at a time.


EXAMPLE_RATES = Rates()


def per_second_usd(cpu_s: float, memory_mb_s: float, wall_s: float, rates: Rates = EXAMPLE_RATES) -> float:
    return wall_s * rates.open_second_usd + cpu_s * rates.cpu_second_usd + memory_mb_s / 1024 * rates.gb_second_usd


def per_call_usd(calls: int, rates: Rates = EXAMPLE_RATES) -> float:
    return calls * rates.call_usd


def flat_month_usd(wall_s: float, runs_a_day: int, rates: Rates = EXAMPLE_RATES) -> float:
    """For as many sandboxes as the runs would fill if they came evenly."""
    return max(math.ceil(wall_s * runs_a_day * DAYS_IN_MONTH / MONTH_S), 1) * rates.flat_month_usd
