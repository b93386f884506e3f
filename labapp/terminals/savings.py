"""What suspension saved. CPU and time are measured; what a frozen sandbox would have used, and money, are estimates."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from labapp.runs.results.plots import HEADROOM, HEIGHT, WIDTH, Points
from sandboxes.policy.pricing import per_second_usd
from sandboxes.report import Sample

# The kernel adds CPU time in ticks, so a rate over a shorter span would be mostly noise.
RATE_SPAN_S = 1
MIN_TOP_CORES = 0.1


@dataclass
class Savings:
    """A frozen sandbox keeps its memory, so that is charged either way. Its open seconds are not."""

    open_s: float = 0
    frozen_s: float = 0
    cpu_s: float = 0
    saved_cpu_s: float = 0
    cost_usd: float = 0
    saved_usd: float = 0
    cores: Points = field(default_factory=list)
    cores_if_awake: Points = field(default_factory=list)
    costs: Points = field(default_factory=lambda: [(0, 0)])
    costs_if_awake: Points = field(default_factory=lambda: [(0, 0)])
    frozen: list[tuple[float, float]] = field(default_factory=list)  # From and to, in seconds.


@dataclass(frozen=True)
class Plot:
    """In the units of the SVG's view box."""

    peak: float
    line: str
    line_if_awake: str
    bands: list[tuple[float, float]]  # Left edge and width.


def savings_of(samples: Sequence[Sample]) -> Savings:
    """Awake, it is taken to have gone on at the rate that it had just before it was frozen."""
    total = Savings()
    recent_cpu_s = recent_s = 0.0
    for before, after in pairwise(samples):
        span_s, cpu_s = (after.at_ms - before.at_ms) / 1000, max(after.cpu_s - before.cpu_s, 0)
        if span_s <= 0:
            continue
        frozen_s = min(after.frozen_s - before.frozen_s, span_s)
        awake_s = span_s - frozen_s
        kept = max(1 - awake_s / RATE_SPAN_S, 0)
        recent_cpu_s, recent_s = recent_cpu_s * kept + cpu_s, recent_s * kept + awake_s
        rate = recent_cpu_s / recent_s if recent_s else 0
        _add(total, span_s, frozen_s, cpu_s, rate, before.memory_mb)
    return total


def _add(total: Savings, span_s: float, frozen_s: float, cpu_s: float, rate: float, memory_mb: float) -> None:
    began_s, ended_s, is_frozen = total.open_s, total.open_s + span_s, frozen_s > span_s / 2
    total.open_s = ended_s
    total.frozen_s += frozen_s
    total.cpu_s += cpu_s
    total.saved_cpu_s += rate * frozen_s
    total.cost_usd += per_second_usd(cpu_s, memory_mb * span_s, span_s - frozen_s)
    total.saved_usd += per_second_usd(rate * frozen_s, 0, frozen_s)
    cores = cpu_s / span_s if is_frozen or span_s >= RATE_SPAN_S / 4 else rate
    total.cores += [(began_s, cores), (ended_s, cores)]
    total.cores_if_awake += [(at_s, rate if is_frozen else cores) for at_s in (began_s, ended_s)]
    total.costs.append((ended_s, total.cost_usd))
    total.costs_if_awake.append((ended_s, total.cost_usd + total.saved_usd))
    if is_frozen:
        goes_on = total.frozen and total.frozen[-1][1] == began_s
        total.frozen.append((total.frozen.pop()[0] if goes_on else began_s, ended_s))


def plots_of(total: Savings) -> tuple[Plot, Plot] | None:
    """CPU, and cost so far."""
    if not total.open_s:
        return None
    cpu = _plot(total, total.cores, total.cores_if_awake, MIN_TOP_CORES)
    return cpu, _plot(total, total.costs, total.costs_if_awake, 1e-9)


def _plot(total: Savings, points: Points, if_awake: Points, min_top: float) -> Plot:
    x_scale = WIDTH / total.open_s
    top = max(min_top, *(value for _, value in points + if_awake)) * HEADROOM

    def line(series: Points) -> str:
        return " ".join(f"{at_s * x_scale:.1f},{(HEIGHT - 1) * (1 - value / top):.1f}" for at_s, value in series)

    bands = [
        (round(began_s * x_scale, 1), round((ended_s - began_s) * x_scale, 1)) for began_s, ended_s in total.frozen
    ]
    return Plot(max(value for _, value in points), line(points), line(if_awake), bands)
