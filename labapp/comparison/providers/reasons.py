"""How one provider stands on each question, and on what basis."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from labapp.comparison.providers.questions import QUESTIONS, Answers
from labapp.comparison.tradeoff.profiles import Profile
from labapp.comparison.tradeoff.published import published
from labapp.runs.declared import DECLARED, WALL_WORDS, Declared, Wall

LEAST_WALL = {"trusted": Wall.NOTHING, "careless": Wall.CONTAINER, "hostile": Wall.SOFTWARE}
LIMIT_MS = {"instant": 100, "second": 1000}
HONEST_WORK = "Honest work"
_NEEDS = {
    "careless": "An agent's code needs at least an ordinary container.",
    "hostile": "Hostile code should not share the host's kernel.",
}


class Fit(StrEnum):
    MEETS = "meets"
    OPEN = "open"
    WARNS = "warns"
    FAILS = "fails"


class Basis(StrEnum):
    MEASURED = "measured here"
    DECLARED = "declared"
    PUBLISHED = "published"
    COURSE = "the course's advice"
    UNMEASURED = "not measured"


class Point(NamedTuple):
    fit: Fit
    basis: Basis
    text: str


class Reason(NamedTuple):
    topic: str
    fit: Fit
    basis: Basis
    text: str


def reasons_for(profile: Profile, answers: Answers) -> list[Reason]:
    if not (declared := DECLARED.get(profile.status.name)):
        return [Reason("Isolation", Fit.FAILS, Basis.UNMEASURED, "The chooser has no facts about its boundary.")]
    points = {
        "isolation": _isolation(profile, declared, answers.isolation),
        "latency": _latency(profile, declared, answers.latency),
        "state": _state(profile, declared, answers.state),
        "egress": _egress(profile, declared, answers.egress),
        "tenancy": _tenancy(declared, answers.tenancy),
        "cost": _cost(profile, declared, answers.cost),
    }
    reasons = [Reason(QUESTIONS[key].title, *point) for key, found in points.items() for point in found]
    return [*reasons, Reason(HONEST_WORK, *_honest_work(profile, answers.egress))]


def _fit(is_met: bool, otherwise: Fit = Fit.FAILS) -> Fit:
    return Fit.MEETS if is_met else otherwise


def _isolation(profile: Profile, declared: Declared, answer: str) -> Iterator[Point]:
    is_enough = declared.wall >= LEAST_WALL[answer]
    text = f"{WALL_WORDS[declared.wall]}." if is_enough else f"{WALL_WORDS[declared.wall]}. {_NEEDS[answer]}"
    yield Point(_fit(is_enough), Basis.DECLARED, text)
    if answer == "trusted":
        return
    if answer == "hostile" and declared.doubt:
        yield Point(Fit.WARNS, Basis.DECLARED, declared.doubt)
    if answer == "hostile" and (exposure := profile.exposure):
        text = f"{exposure.reached} of {exposure.of} listed calls reached the host's kernel."
        yield Point(_fit(not exposure.reached), Basis.MEASURED, text)
    if result := profile.containment.get("defensive"):
        fit = Fit.WARNS if result.breached else _fit(not result.inconclusive, Fit.OPEN)
        text = f"Under the defensive posture it contained {result.contained} of {result.of} probes"
        text += f", and {result.not_applicable} more did not apply." if result.not_applicable else "."
        yield Point(fit, Basis.MEASURED, text)
    else:
        yield Point(Fit.OPEN, Basis.UNMEASURED, "The probes have not been run on it under the defensive posture.")


def _latency(profile: Profile, declared: Declared, answer: str) -> Iterator[Point]:
    """Only a time measured here, and not under emulation, can meet a limit or fail it."""
    limit_ms = LIMIT_MS.get(answer)
    undecided = Fit.OPEN if limit_ms else Fit.MEETS
    ways = (("starts", profile.figure("cold_start")), ("restores a snapshot", profile.restored_start))
    starts = {verb: start for verb, start in ways if start}
    if not starts:
        yield Point(undecided, Basis.UNMEASURED, "This lab has not timed its start.")
        yield from _published_latency(declared, limit_ms)
        return
    text = f"It {', and '.join(f'{verb} in {start.in_words}' for verb, start in starts.items())}."
    if real_ms := [start.spread.median for start in starts.values() if not start.is_emulated]:
        is_late = limit_ms is not None and min(real_ms) > limit_ms
        warm = profile.warm_start
        if limit_ms and is_late and warm and warm.spread.median <= limit_ms:
            text += f" You allow {limit_ms:,} ms, so it needs a warm pool, from which it answers in {warm.in_words}."
            yield Point(Fit.MEETS, Basis.MEASURED, text)
        else:
            yield Point(_fit(not is_late), Basis.MEASURED, f"{text} You allow {limit_ms:,} ms." if is_late else text)
    else:
        yield Point(undecided, Basis.MEASURED, f"{text} That is not what a VM takes on real hardware, with KVM.")


def _published_latency(declared: Declared, limit_ms: int | None) -> Iterator[Point]:
    if not (figures := [figure for figure in published("cold_start") if figure.system == declared.published_as]):
        return
    text = f"Others give {' and '.join(f'{each.shown} ({each.variant})' for each in figures)}, by other methods."
    if limit_ms and all(figure.value > limit_ms for figure in figures):
        yield Point(Fit.WARNS, Basis.PUBLISHED, f"{text} You allow {limit_ms:,} ms.")
    else:
        yield Point(Fit.OPEN if limit_ms else Fit.MEETS, Basis.PUBLISHED, text)


def _state(profile: Profile, declared: Declared, answer: str) -> Iterator[Point]:
    if answer == "files":
        yield Point(Fit.MEETS, Basis.DECLARED, "Its files last as long as the sandbox does.")
    elif answer == "processes":
        text = "A program can keep running between calls." if declared.keeps_processes else "It cannot run programs."
        yield Point(_fit(declared.keeps_processes), Basis.DECLARED, text)
    elif "restored" in profile.status.start_kinds and declared.keeps_processes:
        yield Point(Fit.MEETS, Basis.DECLARED, "It can be saved to a snapshot, memory and all, and restored.")
    elif declared.vendor_snapshots:
        text = f"Its vendor lists snapshots of memory as {declared.vendor_snapshots}."
        yield Point(_fit(declared.vendor_snapshots == "supported", Fit.WARNS), Basis.PUBLISHED, text)
    else:
        yield Point(Fit.FAILS, Basis.DECLARED, "As this lab runs it, its memory cannot be saved and resumed.")


def _egress(profile: Profile, declared: Declared, answer: str) -> Iterator[Point]:
    if answer != "nothing" and not declared.has_network:
        yield Point(Fit.FAILS, Basis.DECLARED, "It has no sockets, so it cannot reach even a host that you allow.")
        return
    if answer == "anything":
        return
    result = profile.containment.get("defensive")
    tried = [verdict for verdict in result.egress if verdict != "not_applicable"] if result else []
    contained = tried.count("contained")
    if "breached" in tried or 0 < contained == len(tried):
        text = f"Under the defensive posture it contained {contained} of {len(tried)} attacks over the network."
        yield Point(_fit(contained == len(tried)), Basis.MEASURED, text)
    elif not declared.has_network:
        yield Point(Fit.MEETS, Basis.DECLARED, "It has no sockets, so it reaches nothing.")
    elif "egress" in profile.status.controls:
        yield Point(Fit.OPEN, Basis.DECLARED, "It enforces an egress policy, which no run here has proved.")
    else:
        yield Point(Fit.FAILS, Basis.DECLARED, "It enforces no egress policy.")


def _tenancy(declared: Declared, answer: str) -> Iterator[Point]:
    if answer == "single":
        return
    if declared.wall == Wall.HYPERVISOR:
        yield Point(Fit.MEETS, Basis.COURSE, "Strangers should be kept apart by a hypervisor, and it has one.")
    elif declared.wall == Wall.SOFTWARE:
        yield Point(Fit.WARNS, Basis.COURSE, "Strangers should be kept apart by a hypervisor. It has only software.")
    else:
        yield Point(Fit.FAILS, Basis.COURSE, "Strangers should not share a kernel, and here they would.")


def _cost(profile: Profile, declared: Declared, answer: str) -> Iterator[Point]:
    text = "A vendor runs it, and bills by use." if declared.is_hosted else "You run it, and pay for the machines."
    yield Point(_fit(answer == "either" or declared.is_hosted == (answer == "metered")), Basis.DECLARED, text)
    if answer == "flat" and (memory := profile.figure("idle_memory")):
        yield Point(Fit.MEETS, Basis.MEASURED, f"Each idle sandbox holds {memory.in_words} of a machine's memory.")


def _honest_work(profile: Profile, egress: str) -> Point:
    """The job fetches a package, so failing it is no bar to work that needs no network. It is still said."""
    tried = [
        (posture, result.job_done)
        for posture in ("defensive", "open")
        if (result := profile.containment.get(posture)) and result.job_done is not None
    ]
    if not tried:
        return Point(Fit.OPEN, Basis.UNMEASURED, "It has not been seen to do an ordinary job here.")
    posture, is_done = tried[0]
    job = f"an ordinary job (fetch a package, compute, write a result) under the {posture} posture."
    if is_done:
        return Point(Fit.MEETS, Basis.MEASURED, f"It finished {job}")
    if egress == "nothing":
        return Point(
            Fit.WARNS, Basis.MEASURED, f"It did not finish {job} Try your own work on it before you choose it."
        )
    return Point(Fit.FAILS, Basis.MEASURED, f"It did not finish {job}")
