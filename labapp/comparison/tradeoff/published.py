"""Figures that others have published. None was measured here, and none has a place on an isolation axis."""

from dataclasses import dataclass

from labapp.comparison.charts.log_scale import LogScale
from labapp.comparison.tradeoff.series import COSTS
from labapp.comparison.tradeoff.table import COST_COLUMNS, csv_text


@dataclass(frozen=True)
class Published:
    """`value` is in the unit of its cost, and `bound` says how exact the source is about it."""

    system: str
    cost: str
    value: float
    bound: str
    variant: str
    method: str
    source: str

    @property
    def shown(self) -> str:
        return f"{_SIGNS[self.bound]}{COSTS[self.cost].show(self.value)}"


_SIGNS = {"": "", "about": "~", "at most": "\N{LESS-THAN OR EQUAL TO}"}
_GVISOR = "google/gvisor, website/performance/"
_KATA = "kata-containers/kata-containers, tests/metrics/cmd/checkmetrics/ci_worker/ (removed in April 2026)"
_SPECIFICATION = "firecracker-microvm/firecracker, SPECIFICATION.md"
_COMPUTESDK = "computesdk/benchmarks, results/sequential_tti/latest.json and METHODOLOGY.md"
_ALPINE = "Runs an empty command in Alpine through Docker, on a GCE n1-standard-4, in 2019."
_DENSITY = "Memory for each container, on a GCE n1-standard-4, in 2019."
_KATA_START = "The time to the workload that the project's CI expects. Its unit is read as seconds."
_KATA_MEMORY = "The average footprint that the project's CI expects. Its unit is read as kilobytes."
_NODE = "From create to Node printing its version, over the internet. Trimmed median of 100 runs, 5 May 2026."

# fmt: off
PUBLISHED = (
    Published("Docker", "cold_start", 1193, "", "runc", _ALPINE, f"{_GVISOR}startup.csv"),
    Published("gVisor", "cold_start", 1144, "", "ptrace", f"{_ALPINE} Most of the time is Docker's.",
              f"{_GVISOR}startup.csv"),
    Published("Wasmtime", "cold_start", 0.005, "", "instantiation only",
              "Instantiates SpiderMonkey.wasm. It neither compiles nor runs it.",
              "Bytecode Alliance, the post on Wasmtime 1.0's performance, 6 September 2022"),
    Published("Kata", "cold_start", 390, "", "Cloud Hypervisor", _KATA_START, _KATA),
    Published("Kata", "cold_start", 710, "", "QEMU", _KATA_START, _KATA),
    Published("Firecracker", "cold_start", 125, "at most", "specification",
              "From the start call to the start of init, on bare metal with a tuned kernel. No runtime is started.",
              _SPECIFICATION),
    Published("Firecracker", "cold_start", 161, "", "authors' data",
              "A boot from end to end, on an m5d.metal: the median of 500, worked out from the paper's data. "
              "No runtime is started.", "firecracker-microvm/nsdi2020-data, data/m5d.metal/"),
    Published("E2B", "cold_start", 150, "about", "vendor", "No method is given.", "e2b-dev/docs, docs.mdx"),
    Published("E2B", "cold_start", 491, "", "third party", _NODE, _COMPUTESDK),
    Published("Modal", "cold_start", 1000, "about", "vendor", "A round figure from the vendor's guide.",
              "modal.com/docs/guide/cold-start"),
    Published("Modal", "cold_start", 1723, "", "third party", f"{_NODE} It may predate Modal's newer backend.",
              _COMPUTESDK),

    Published("Docker", "idle_memory", 4.1, "", "runc", _DENSITY, f"{_GVISOR}density.csv"),
    Published("gVisor", "idle_memory", 23.7, "", "ptrace", _DENSITY, f"{_GVISOR}density.csv"),
    Published("Kata", "idle_memory", 123, "about", "QEMU", _KATA_MEMORY, _KATA),
    Published("Kata", "idle_memory", 127, "about", "Cloud Hypervisor", _KATA_MEMORY, _KATA),
    Published("Firecracker", "idle_memory", 5, "at most", "without the guest",
              "5 MiB, for the virtual machine monitor alone. The guest's memory comes on top.", _SPECIFICATION),

    Published("gVisor", "syscall", 0.39, "", "KVM", "One call takes 763 ns, against 1,939 ns under runc.",
              f"{_GVISOR}syscall.csv"),
    Published("gVisor", "syscall", 19.7, "", "ptrace", "One call takes 38,219 ns, against 1,939 ns under runc.",
              f"{_GVISOR}syscall.csv"),
)
# fmt: on


@dataclass(frozen=True)
class Lane:
    """A row for each figure, under the chart. Places are percentages of its cost axis, negative if off the scale."""

    places: list[tuple[Published, float]]
    gridlines: list[float]


def published(cost: str) -> list[Published]:
    return [figure for figure in PUBLISHED if figure.cost == cost]


def lane_of(cost: str, span: LogScale) -> Lane | None:
    places = [(figure, span.percent(figure.value)) for figure in published(cost)]
    return Lane(places, [span.percent(tick) for tick in span.ticks]) if places else None


def published_as_csv() -> str:
    """A file of its own, so that no sum over the measured rows can take one of these in."""
    rows = ((p.system, p.variant, COST_COLUMNS[p.cost], p.bound, p.value, p.method, p.source) for p in PUBLISHED)
    return csv_text([("system", "variant", "measure", "bound", "published_value", "method", "source"), *rows])
