"""What the course says, each claim with the rule that tests it against this lab's runs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Literal, NamedTuple

from labapp.comparison.tradeoff.profiles import Profile
from labapp.comparison.tradeoff.table import Figure

Standing = Literal["agrees", "disagrees", "unsettled", "unmeasured"]
Profiles = Mapping[str, Profile]

LADDER = ("process", "docker", "gvisor", "microvm", "wasm", "vm")


class Result(NamedTuple):
    standing: Standing
    found: str = ""


@dataclass(frozen=True)
class Claim:
    says: str
    where: str
    rule: str
    test: Callable[[Profiles], Result]
    remark: str = ""


UNMEASURED = Result("unmeasured")


def checked_claims(profiles: Sequence[Profile]) -> list[tuple[Claim, Result]]:
    by_name = {profile.status.name: profile for profile in profiles}
    return [(claim, claim.test(by_name)) for claim in CLAIMS]


def _judged(holds: bool, found: str) -> Result:
    return Result("agrees" if holds else "disagrees", found)


def _figure(profiles: Profiles, name: str, cost: str) -> Figure | None:
    return profiles[name].figure(cost) if name in profiles else None


def _starts_within(name: str, low_ms: float, high_ms: float, profiles: Profiles) -> Result:
    if not (start := _figure(profiles, name, "cold_start")):
        return UNMEASURED
    if start.is_emulated:
        return Result("unsettled", f"{start.in_words}, which says nothing of real hardware.")
    return _judged(low_ms <= start.spread.median < high_ms, f"{start.in_words}.")


def _overhead_rises(profiles: Profiles) -> Result:
    starts = [
        (profiles[name].status.title, start)
        for name in LADDER
        if (start := _figure(profiles, name, "cold_start")) and not start.is_emulated
    ]
    pairs = list(combinations(starts, 2))
    if not pairs:
        return UNMEASURED
    (weaker, slow), (stronger, fast) = max(pairs, key=lambda pair: pair[0][1].spread.p5 / pair[1][1].spread.p95)
    if slow.spread.p5 > fast.spread.p95:
        return Result("disagrees", f"{stronger} starts in {fast.in_words}, and {weaker} in {slow.in_words}.")
    found = "; ".join(f"{title} {start.in_words}" for title, start in starts)
    if len(starts) == len(LADDER) and all(a.spread.median < b.spread.median for (_, a), (_, b) in pairs):
        return Result("agrees", f"{found}.")
    return Result("unsettled", f"{found}. Some rungs are not measured, emulated or too close to call.")


def _gvisor_exposes_less(profiles: Profiles) -> Result:
    gvisor, docker = (profiles[name].exposure if name in profiles else None for name in ("gvisor", "docker"))
    if not (gvisor and docker):
        return UNMEASURED
    found = f"{gvisor.reached} of {gvisor.of} calls reach the host's kernel, against Docker's {docker.reached}."
    return _judged(gvisor.reached < docker.reached, found)


def _gvisor_slows_syscalls(profiles: Profiles) -> Result:
    gvisor, docker = (_figure(profiles, name, "syscall") for name in ("gvisor", "docker"))
    if not (gvisor and docker):
        return UNMEASURED
    found = f"A slow-down of {gvisor.in_words}, against Docker's {docker.in_words}."
    if gvisor.spread.p5 <= docker.spread.p95 and docker.spread.p5 <= gvisor.spread.p95:
        return Result("unsettled", found)
    return _judged(gvisor.spread.median > docker.spread.median, found)


def _microvm_hides_the_kernel(profiles: Profiles) -> Result:
    measured = [
        (profile.cold.title, exposure)
        for name in ("microvm", "firecracker")
        if (profile := profiles.get(name)) and profile.cold and (exposure := profile.exposure)
    ]
    found = " ".join(f"{title}: {each.reached} of {each.of} calls reach the host's kernel." for title, each in measured)
    return _judged(not any(each.reached for _, each in measured), found) if measured else UNMEASURED


def _bare_docker_is_no_sandbox(profiles: Profiles) -> Result:
    docker, none = (profiles[name].containment.get("open") if name in profiles else None for name in ("docker", "none"))
    if not (docker and none) or docker.inconclusive or none.inconclusive:
        return UNMEASURED
    found = (
        f"Docker contained {docker.contained} of {docker.of} probes, against {none.contained} with no sandbox. "
        f"It was still breached by {docker.breached}."
    )
    return _judged(docker.contained <= none.contained, found)


def _controls_shrink_the_radius(profiles: Profiles) -> Result:
    results = profiles["docker"].containment if "docker" in profiles else {}
    if not {"open", "defensive"} <= set(results):
        return UNMEASURED
    if any(result.inconclusive for result in (results["open"], results["defensive"])):
        return UNMEASURED  # A probe with no verdict is no breach, and would pass for one that was closed.
    before, after = results["open"].breached, results["defensive"].breached
    return _judged(after < before, f"Probes that breached Docker: {before} under open, and {after} under defensive.")


_MODULE, _DIAGRAM = "Module 5", "Module B7, diagram 1"
_SECONDS, _INSTANT = "The median start is 1 s or more.", "The median start is under 100 ms."

# fmt: off
CLAIMS = (
    Claim("Each step up the ladder costs more: process, container, gVisor, microVM, WebAssembly, full VM.", _DIAGRAM,
          "No later rung starts faster. The microVM is QEMU's, and emulated starts are left out.",
          _overhead_rises,
          "To rank WebAssembly's boundary above a microVM's is an opinion, which no figure here can test."),
    Claim("A plain process starts at once.", _DIAGRAM, _INSTANT, partial(_starts_within, "process", 0, 100)),
    Claim("Docker takes seconds to start.", f"{_MODULE}.2", _SECONDS,
          partial(_starts_within, "docker", 1000, math.inf),
          "The course counts the pull of the image, and expects less without one. This lab times no pull."),
    Claim("Docker in Docker takes seconds to start.", f"{_MODULE}.2", _SECONDS,
          partial(_starts_within, "dind", 1000, math.inf)),
    Claim("gVisor takes seconds to start.", f"{_MODULE}.2", _SECONDS,
          partial(_starts_within, "gvisor", 1000, math.inf), "As for Docker, the course counts the pull."),
    Claim("WebAssembly starts in milliseconds.", _DIAGRAM, _INSTANT, partial(_starts_within, "wasm", 0, 100)),
    Claim("A V8 isolate starts in milliseconds.", _DIAGRAM, _INSTANT, partial(_starts_within, "v8", 0, 100),
          "That is a bare isolate, for JavaScript. This lab times it until Python has run inside it."),
    Claim("Firecracker's cold start is about 125 ms.", f"{_MODULE}.2", "The median start is under twice that.",
          partial(_starts_within, "firecracker", 0, 250),
          "That figure ends where init begins. The course's own definition runs on to the first tool call."),
    Claim("E2B starts in tens of milliseconds.", f"{_MODULE}.2", _INSTANT, partial(_starts_within, "e2b", 0, 100),
          "Both of the published figures are higher, the vendor's own included."),
    Claim("Modal takes seconds to start.", f"{_MODULE}.2", _SECONDS, partial(_starts_within, "modal", 1000, math.inf),
          "The course also says that Modal shares the host's kernel. Modal's own guide says gVisor or a microVM."),
    Claim("gVisor isolates better than Docker.", f"{_MODULE}.2", "Its kernel exposure is lower.", _gvisor_exposes_less,
          "The course calls gVisor a syscall filter. It is a kernel of its own, which answers the calls."),
    Claim("gVisor is slower on work that makes many syscalls.", f"{_MODULE}.2",
          "Its syscall slow-down is above Docker's, and their spreads do not overlap.", _gvisor_slows_syscalls,
          "How much depends on gVisor's platform. The slowest is ptrace."),
    Claim("A microVM does not share the host's kernel.", f"{_MODULE}.2", "Its kernel exposure is zero.",
          _microvm_hides_the_kernel),
    Claim("Docker with no hardening flags is as good as no sandbox.", f"{_MODULE}.3",
          "Under the open posture, it contains no more probes than no sandbox does.", _bare_docker_is_no_sandbox),
    Claim("Flags, scopes and an egress policy shrink a container's blast radius.", f"{_MODULE}.3",
          "Fewer probes breach Docker under defensive than under open.", _controls_shrink_the_radius),
)
# fmt: on
