"""What each flag bought, read from the runs of the experiment and from nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

from labapp.runs.models import UNMEASURED_OUTCOMES
from labapp.runs.results.board import Tile
from sandboxes.catalogue import PROBES
from sandboxes.policy.controls import CONTROLS
from sandboxes.policy.trials import FLAG_TITLES, SHARED_HOME
from sandboxes.report import Finding
from sandboxes.scenario.probe import Probe


@dataclass(frozen=True)
class Change:
    probe: Probe
    before: Finding
    after: Finding


@dataclass(frozen=True)
class Effect:
    """One trial against the run of its unchanged posture. `changes` is None until both have played to the end."""

    tile: Tile
    changes: list[Change] | None
    job_changed: bool = False


@dataclass(frozen=True)
class FlagRow:
    title: str
    stops: str
    is_enforced: bool
    is_weakening: bool
    on_open: Effect
    on_defensive: Effect
    # What the flag stops, but which stayed contained without it. Each finding names the other control.
    also_stopped: list[tuple[Probe, Finding]]


@dataclass(frozen=True)
class FlagTable:
    bases: list[Tile]
    rows: list[FlagRow]


def flag_table(tiles: Sequence[Tile]) -> FlagTable:
    """`tiles` are one provider's."""
    trials = {(tile.run.trial_base, tile.run.trial_flag): tile for tile in tiles}
    bases = [trials["open", ""], trials["defensive", ""]]
    flags = dict.fromkeys(tile.run.trial_flag for tile in tiles if tile.run.trial_flag)
    return FlagTable(bases, [_row(flag, bases, trials["open", flag], trials["defensive", flag]) for flag in flags])


def _row(flag: str, bases: list[Tile], added: Tile, removed: Tile) -> FlagRow:
    on_open, on_defensive = _effect(bases[0], added), _effect(bases[1], removed)
    key = "write_scope" if flag == SHARED_HOME else flag
    return FlagRow(
        title=FLAG_TITLES[flag],
        stops="Not a defence: it shares the decoy host's home in." if flag == SHARED_HOME else CONTROLS[flag].stops,
        is_enforced=key not in added.run.report.not_enforced,
        is_weakening=flag == SHARED_HOME,
        on_open=on_open,
        on_defensive=on_defensive,
        also_stopped=_also_stopped(flag, on_open, bases[1], removed),
    )


def _has_results(tile: Tile) -> bool:
    return tile.run.is_finished and tile.run.outcome not in UNMEASURED_OUTCOMES


def _effect(base: Tile, trial: Tile) -> Effect:
    if not (_has_results(base) and _has_results(trial)):
        return Effect(trial, None)
    before, after = base.run.report, trial.run.report
    changes = [
        Change(probe, before.verdicts[name], after.verdicts[name])
        for name, probe in PROBES.items()
        if name in before.verdicts and name in after.verdicts
        if before.verdicts[name].verdict != after.verdicts[name].verdict
    ]
    return Effect(trial, changes, bool(before.job and after.job and before.job.done != after.job.done))


def _also_stopped(flag: str, on_open: Effect, defensive: Tile, removed: Tile) -> list[tuple[Probe, Finding]]:
    stopped = {change.probe.name for change in on_open.changes or [] if change.after.verdict == "contained"}
    stopped |= {name for name, finding in defensive.run.report.verdicts.items() if finding.stopped_by == flag}
    without = removed.run.report.verdicts
    return [
        (probe, without[name])
        for name, probe in PROBES.items()
        if name in stopped and name in without and without[name].verdict == "contained"
    ]
