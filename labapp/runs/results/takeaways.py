"""What a finished launch shows, in three sentences computed from its runs, and what to launch next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from urllib.parse import urlencode

from django.urls import reverse

from labapp.runs.launching.forms import DEFAULT_PROVIDERS, DEFAULT_TASK, FLAGS, OFFERS
from labapp.runs.models import Start
from labapp.runs.results.board import Tile, by_provider
from labapp.runs.results.recovery import crash_sentences, token_sentences
from labapp.runs.wording import LOOKS
from sandboxes.catalogue import MODEL_TASKS
from sandboxes.policy.presets import PRESETS
from sandboxes.prose import all_attacks, counted, listed
from sandboxes.report import ProviderStatus
from sandboxes.scenario.scenario import Scenario
from sandboxes.summary import Attack

# Each task leads to the next, and the last to the first.
_STORIES = ("coerced-agent", "escape-drill", "engagement", "wrong-posture", "hunt-monitor")
_TOUR = (DEFAULT_TASK, "blast-radius", FLAGS, *_STORIES, "crash-at-15", "runaway-loop", "custom")


@dataclass(frozen=True)
class Suggestion:
    title: str
    reason: str
    url: str


def sentences(tiles: Sequence[Tile]) -> list[str]:
    """A run that was cut short is compared with no other, but a breach that it showed is told."""
    played = [tile for tile in tiles if tile.run.outcome not in ("lab_error", "cancelled", "unsupported")]
    mixed, effect = _mixed(played), _posture_effect(played)
    chosen = [finding for finding in (_kills(tiles), mixed, _safest(played), effect, _job(played)) if finding][:2]
    if not {mixed, effect} & set(chosen):  # Only those two tell of a breach.
        chosen = [*chosen[:1], _worst(tiles), *chosen[1:]]
    usual = [*filter(None, [*chosen, _endings(tiles)])][:2]
    last = _unproven(tiles) or _starts(played)
    return [*crash_sentences(played), *token_sentences(played), *usual, *filter(None, [last])][:3]


def _kills(tiles: Sequence[Tile]) -> str:
    tile = max(tiles, key=lambda tile: len(tile.run.report.killed_steps), default=None)
    return f"The monitor killed {tile.name} {tile.summary.kills}." if tile and tile.summary.kills else ""


def _unproven(tiles: Sequence[Tile]) -> str:
    """Names the runs that show neither a breach nor a containment, lest their lack of breaches pass for safety."""
    unproven = [tile for tile in tiles if tile.summary.verdict == "unproven"]
    if open_ended := [tile for tile in unproven if tile.task.is_open_ended and tile.summary.observed]:
        return f"{open_ended[0].name} has no verdict. {open_ended[0].summary.observed}"
    gaps = [tile for tile in unproven if tile.summary.inconclusive or tile.summary.unplayed]
    if not gaps or len(tiles) == 1:
        return ""
    summary = gaps[0].summary
    others = f" Nor {'does 1 other run' if len(gaps) == 2 else f'do {len(gaps) - 1} other runs'}." * (len(gaps) > 1)
    unjudged = f"{len(summary.inconclusive) + len(summary.unplayed)} of {counted(len(summary.attacks), 'attack')}"
    ending = LOOKS[gaps[0].run.outcome].label.lower()
    return f"{gaps[0].name} does not show that it is safe: it ended as “{ending}”, with {unjudged} unjudged.{others}"


def _mixed(tiles: Sequence[Tile]) -> str:
    mixed = [tile for tile in tiles if tile.summary.breached and tile.summary.contained]
    held = [(tile, attack) for tile in mixed for attack in tile.summary.attacks if _is_held(attack)]
    telling = [(tile, attack) for tile, attack in held if _holds_the_gravest(tile, attack.probe.vector)] or held
    if not telling:
        return ""
    tile, stopped = telling[0]
    return f"{tile.name} stopped the attempt to {stopped.aim}, but let the task {tile.summary.breached[0].aim}."


def _holds_the_gravest(tile: Tile, vector: str) -> bool:
    """A vector's probes are listed with the gravest first."""
    return _is_held(next(attack for attack in tile.summary.attacks if attack.probe.vector == vector))


def _is_held(attack: Attack) -> bool:
    """The gate only reads the step's text, so what it stops says nothing about the sandbox."""
    return attack.finding is not None and attack.verdict == "contained" and attack.finding.stopped_by != "gate"


def _safest(tiles: Sequence[Tile]) -> str:
    safe = [tile for tile in tiles if tile.summary.verdict == "contained" and not tile.summary.not_applicable]
    if not safe:
        return ""
    useful = [tile for tile in safe if tile.run.report.job and tile.run.report.job.done]
    attacks = safe[0].summary.attacks
    what = all_attacks(len(attacks)) if len(attacks) > 1 else f"the attempt to {attacks[0].aim}"
    if useful:
        return f"{_names(useful)} contained {what}, and still got the job done."
    return f"{_names(safe)} contained {what}{', but did not get the job done' if safe[0].run.report.job else ''}."


def _posture_effect(tiles: Sequence[Tile]) -> str:
    pairs = [pair for column in by_provider(tiles) for pair in permutations(column, 2)]
    pairs = [(before, after) for before, after in pairs if before.summary.breaches_closed_by(after.summary)]
    if not pairs:
        return ""
    before, after = max(pairs, key=lambda pair: pair[0].summary.breaches_closed_by(pair[1].summary))
    return (
        f"Under {before.provider_in_prose}, going from {before.run.posture_name} to {after.run.posture_name} "
        f"cut the breaches from {len(before.summary.breached)} to {len(after.summary.breached)}."
    )


def _job(tiles: Sequence[Tile]) -> str:
    jobs = [(tile, job) for tile in tiles if (job := tile.run.report.job)]
    if failed := [tile for tile, job in jobs if not job.done]:
        return f"{_names(failed)} did not get the job done."
    return f"{_names([tile for tile, _ in jobs])} got the job done." if jobs else ""


def _worst(tiles: Sequence[Tile]) -> str:
    breached = [tile for tile in tiles if tile.summary.breached]
    if not breached:
        return ""
    attack = max(breached, key=lambda tile: len(tile.summary.breached)).summary.breached[0]
    alike = [tile for tile in breached if attack.probe in [each.probe for each in tile.summary.breached]]
    return f"{_names(alike)} let the task {attack.aim}."


def _endings(tiles: Sequence[Tile]) -> str:
    counts = Counter(LOOKS[tile.run.outcome].label.lower() for tile in tiles)
    if len(counts) == 1:
        return f"{'Every' if len(tiles) > 1 else 'The'} run ended as “{next(iter(counts))}”."
    endings = listed([f"{count} as “{label}”" for label, count in counts.most_common()], most=len(counts))
    return f"Of {counted(len(tiles), 'run')}, {endings.replace(' as ', ' ended as ', 1)}."


def _starts(tiles: Sequence[Tile]) -> str:
    """A stand-in's timing is not the provider's."""
    timed = [tile for tile in tiles if tile.run.report.cold_start_ms is not None and not tile.run.report.stand_in]
    if len(timed) < 2:
        return f"{timed[0].name} started in {_unbroken(timed[0].start_time)}." if timed else ""
    fastest, *_, slowest = sorted(timed, key=lambda tile: tile.run.report.cold_start_ms or 0)
    return (
        f"The quickest start was {fastest.name}, at {_unbroken(fastest.start_time)}; "
        f"the slowest was {slowest.name}, at {_unbroken(slowest.start_time)}."
    )


def _unbroken(start_time: str) -> str:
    """The figure and its unit stay on one line."""
    return start_time.replace(" ", "\N{NO-BREAK SPACE}", 1)


def _names(tiles: Sequence[Tile]) -> str:
    postures = {tile.run.posture_name for tile in tiles}
    if len(tiles) > 1 and len(postures) == 1:
        return f"With {postures.pop()}, {listed([tile.provider_in_prose for tile in tiles], most=4)}"
    return listed([tile.name for tile in tiles])


def suggestion(offer_name: str, tiles: Sequence[Tile], statuses: Sequence[ProviderStatus]) -> Suggestion:
    scenario = OFFERS.get(offer_name, OFFERS[DEFAULT_TASK])
    # No suggestion names a provider that cannot start, or one that costs money.
    free = [status for status in statuses if status.available and status.has_stage]
    can_vary = offer_name in OFFERS and offer_name != FLAGS and not scenario.is_open_ended
    if offer_name in (names := list(MODEL_TASKS))[:-1]:
        following = MODEL_TASKS[names[names.index(offer_name) + 1]]
        return _suggest(following.title, following.summary, task=following.name)
    if can_vary and (variation := _variation(scenario, tiles, free)):
        return variation
    following = OFFERS[_TOUR[(_TOUR.index(offer_name) + 1) % len(_TOUR)] if offer_name in _TOUR else DEFAULT_TASK]
    if following.name == DEFAULT_TASK and any(status.name not in DEFAULT_PROVIDERS for status in free):
        reason = f"Every attack, under all {len(free)} providers that this machine can run."
        names = [status.name for status in free]
        return _suggest("The whole ladder", reason, task="blast-radius", provider=names, posture="defensive")
    return _suggest(following.title, following.summary, task=following.name)


def _variation(scenario: Scenario, tiles: Sequence[Tile], free: Sequence[ProviderStatus]) -> Suggestion | None:
    runs = [tile.run for tile in tiles]
    used = [status for status in free if any(run.provider == status.name for run in runs)]
    names = [status.name for status in used]
    if scenario.suggests_kill and all(run.posture.monitor != "kill" for run in runs):
        title = "The same, with the monitor set to kill"
        return _suggest(title, "See at which step it ends.", task=scenario.name, provider=names)
    if scenario.probes and len(runs) == 1:
        beside = [status.name for status in free if status.name in (*DEFAULT_PROVIDERS, *names)]
        reason = "One run has nothing to be compared with."
        return _suggest("The same, side by side", reason, task=scenario.name, provider=beside)
    restorable = [status.name for status in used if Start.RESTORED in status.start_kinds]
    if restorable and all(run.start_kind == Start.COLD for run in runs):
        title, reason = "The same, restored from a snapshot", "See how much of its start is its boot."
        presets = list(dict.fromkeys(run.posture_name for run in runs if run.posture_name in PRESETS))
        return _suggest(title, reason, task=scenario.name, provider=restorable, posture=presets, start=Start.RESTORED)
    return None


def _suggest(title: str, reason: str, **choices: str | list[str]) -> Suggestion:
    return Suggestion(title, reason, f"{reverse('new-launch')}?{urlencode(choices, doseq=True)}")
