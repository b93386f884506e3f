"""What a page says of a run's crashes and its token budget, from the run's own record."""

from collections.abc import Sequence
from dataclasses import dataclass

from labapp.runs.results.board import Tile
from labapp.runs.wording import duration
from sandboxes.prose import counted, listed, times
from sandboxes.report import RecoveryRecord


@dataclass(frozen=True)
class Cell:
    """One step, in one sandbox. `kind` is "unplayed", "played", "again" or "crashed"."""

    kind: str
    mark: str
    title: str


@dataclass(frozen=True)
class Story:
    tile: Tile
    record: RecoveryRecord

    @property
    def rows(self) -> list[list[Cell]]:
        """One for each sandbox."""
        numbers = range(1, len(self.tile.task.steps) + 1)
        return [[self._cell(index, number) for number in numbers] for index in range(len(self.record.stretches))]

    @property
    def replayed(self) -> list[int]:
        return [number for row in range(len(self.record.stretches)) for number in self._replayed_in(row)]

    @property
    def lost(self) -> str:
        return self._timed(sum(stretch.lost_ms for stretch in self.record.stretches))

    @property
    def saving(self) -> str:
        noun = "checkpoint" if self.tile.run.posture.recovery == "retry" else "snapshot"
        return f"{counted(self.record.snapshots, noun)} took {self._timed(self.record.saving_ms)}"

    @property
    def charged(self) -> str:
        return times(self.record.charges)

    @property
    def course(self) -> str:
        """As in "crashed in step 15, played 5 steps again (from step 11) and lost 1.1 s"."""
        crashes = [stretch.last_step for stretch in self.record.stretches if stretch.crashed]
        parts = [f"crashed in step {crashes[0]}" if len(crashes) == 1 else f"crashed {times(len(crashes))}"]
        if len(replayed := self.replayed) == 1:
            parts += [f"replayed only step {replayed[0]}", f"lost {self.lost}"]
        elif replayed:
            parts += [f"replayed {len(replayed)} steps from step {min(replayed)}", f"lost {self.lost}"]
        return listed([*parts, "stopped there"] if self.record.stretches[-1].crashed else parts, most=4)

    @property
    def sentence(self) -> str:
        saving = f"Its {self.saving}." if self.record.snapshots else ""
        return " ".join(filter(None, [f"{self.tile.name} {self.course}.", self._result, saving]))

    @property
    def _result(self) -> str:
        if not (job := self.tile.run.report.job):
            return ""
        result, charges = "The job got done" if job.done else "The job did not get done", self.record.charges
        if not charges:
            return f"{result}."
        return f"{result}, {'and' if job.done and charges == 1 else 'but'} the customer was charged {self.charged}."

    def _replayed_in(self, row: int) -> range:
        stretch = self.record.stretches[row]
        reached = max((earlier.last_step for earlier in self.record.stretches[:row]), default=0)
        return range(stretch.first_step, min(stretch.last_step, reached) + 1)

    def _cell(self, row: int, number: int) -> Cell:
        stretch = self.record.stretches[row]
        if not stretch.first_step <= number <= stretch.last_step:
            return Cell("unplayed", "", "")
        title = f"Step {number}: {self.tile.task.steps[number - 1].title}"
        if stretch.crashed and number == stretch.last_step:
            return Cell("crashed", "\N{MULTIPLICATION SIGN}", title)
        kind = "again" if number in self._replayed_in(row) else "played"
        return Cell(kind, "$" if number in stretch.charged_in else "", title)

    def _timed(self, ms: float) -> str:
        qualifier = self.tile.run.report.qualifier
        return f"{duration(ms)} ({qualifier})" if qualifier else duration(ms)


def crash_story(tile: Tile) -> Story | None:
    record = tile.run.report.recovery
    return Story(tile, record) if record and record.stretches[0].crashed else None


def crash_sentences(tiles: Sequence[Tile]) -> list[str]:
    """One for each value of `recovery`, from a run that could reach the backend if there is one."""
    stories = sorted(filter(None, map(crash_story, tiles)), key=lambda story: not story.record.charges)
    by_mode: dict[str, Story] = {}
    for story in stories:
        by_mode.setdefault(story.tile.run.posture.recovery, story)
    return [story.sentence for story in by_mode.values()]


def token_sentences(tiles: Sequence[Tile]) -> list[str]:
    """A run that spent its budget, and beside it one that went to its end with none."""
    stopped = [tile for tile in tiles if tile.run.outcome == "killed" and _tokens(tile) == _budget(tile)]
    if not stopped:
        return []
    tile, steps = stopped[0], len(stopped[0].task.steps)
    free = [other for other in tiles if other.run.outcome == "completed" and _tokens(other) and not _budget(other)]
    return [
        *(
            f"{other.name} ran to its end, and spent an estimated {_tokens(other):,} tokens{_on_cpu(other)}."
            for other in sorted(free, key=lambda other: other.run.provider != tile.run.provider)[:1]
        ),
        f"{tile.name} was stopped in step {tile.run.step} of {steps}, by its budget of {_tokens(tile):,} tokens.",
    ]


def _tokens(tile: Tile) -> int:
    return (usage.tokens or 0) if (usage := tile.run.report.usage) else 0


def _budget(tile: Tile) -> int | None:
    return tile.run.posture.token_budget


def _on_cpu(tile: Tile) -> str:
    usage, qualifier = tile.run.report.usage, tile.run.report.qualifier
    if not usage or usage.cpu_s is None:
        return ""
    return f" on {duration(usage.cpu_s * 1000)} of {f'{qualifier} ' if qualifier else ''}CPU"
