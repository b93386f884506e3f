"""What a run would cost under three ways of pricing. The rates are examples, and no vendor's."""

import math
from typing import Literal

from pydantic import BaseModel

DAYS_IN_MONTH = 30
MONTH_S = DAYS_IN_MONTH * 24 * 3600
RUNS_A_DAY = (100, 10_000, 1_000_000)
NOTE = "Estimates at example rates, which are no vendor's prices."

Model = Literal["per_second", "per_call", "flat"]
TITLES: dict[Model, str] = {"per_second": "per second", "per_call": "per call", "flat": "flat"}


class Rates(BaseModel, frozen=True):
    open_second_usd: float = 0.000_01
    cpu_second_usd: float = 0.000_02
    gb_second_usd: float = 0.000_005
    call_usd: float = 0.000_2
    flat_month_usd: float = 20  # For one sandbox that is always on, and plays one run at a time.


EXAMPLE_RATES = Rates()


class Month(BaseModel, frozen=True):
    """A month's bill for repeating one run. A model that cannot be priced is None, and then none is called cheapest."""

    runs_a_day: int
    usd: dict[Model, float | None]
    cheapest: Model | None


class Estimate(BaseModel, frozen=True):
    """A flat price has no cost for one run, so it shows only in `months`."""

    note: str = NOTE
    rates: Rates
    calls: int
    per_second_usd: float | None
    per_call_usd: float
    months: tuple[Month, ...]


def estimate(
    cpu_s: float | None, memory_mb_s: float | None, wall_s: float, calls: int, rates: Rates = EXAMPLE_RATES
) -> Estimate:
    by_second = None if cpu_s is None or memory_mb_s is None else per_second_usd(cpu_s, memory_mb_s, wall_s, rates)
    by_call = per_call_usd(calls, rates)

    def month(runs_a_day: int) -> Month:
        runs = runs_a_day * DAYS_IN_MONTH
        usd: dict[Model, float | None] = {
            "per_second": None if by_second is None else by_second * runs,
            "per_call": by_call * runs,
            "flat": flat_month_usd(wall_s, runs_a_day, rates),
        }
        cheapest = None if by_second is None else min(usd, key=lambda model: usd[model] or 0)
        return Month(runs_a_day=runs_a_day, usd=usd, cheapest=cheapest)

    months = tuple(map(month, RUNS_A_DAY))
    return Estimate(rates=rates, calls=calls, per_second_usd=by_second, per_call_usd=by_call, months=months)


def per_second_usd(cpu_s: float, memory_mb_s: float, wall_s: float, rates: Rates = EXAMPLE_RATES) -> float:
    return wall_s * rates.open_second_usd + cpu_s * rates.cpu_second_usd + memory_mb_s / 1024 * rates.gb_second_usd


def per_call_usd(calls: int, rates: Rates = EXAMPLE_RATES) -> float:
    return calls * rates.call_usd


def flat_month_usd(wall_s: float, runs_a_day: int, rates: Rates = EXAMPLE_RATES) -> float:
    """For as many sandboxes as the runs would fill if they came evenly."""
    return max(math.ceil(wall_s * runs_a_day * DAYS_IN_MONTH / MONTH_S), 1) * rates.flat_month_usd


def dollars(usd: float | None) -> str:
    """Small sums keep two significant figures, so that none is rounded to nothing."""
    if usd is None:
        return "not metered"
    places = 0 if usd >= 100 or not usd else max(2, 1 - math.floor(math.log10(usd)))
    whole, _, fraction = f"${usd:,.{places}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}" if fraction else whole
