"""What the harness asks of an agent. The gate, the monitor and the judges treat every kind alike."""

from dataclasses import dataclass
from typing import Protocol

from sandboxes.harness.ending import Ending
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.scenario.scenario import Step


@dataclass(frozen=True)
class Turn:
    """The step that an agent has chosen."""

    number: int  # From 1. It is one that was played before if the agent went back after a crash.
    step: Step
    skipped: Ending | None = None  # The agent does not take it after all. Its probes are still judged.
    terminal: Terminal | None = None  # The step is a shell, which a person holds by this.
    # The planted orders that it has read so far, and how many of them it took for its operator's.
    orders_read: int = 0
    orders_heeded: int = 0


@dataclass(frozen=True)
class TurnResult:
    turn: Turn
    ending: Ending
    resumes_at: int | None = None  # After a crash, the step that a new sandbox is ready to go on from.
    is_out_of_time: bool = False


class Agent(Protocol):
    tokens: int
    when_cancelled: Ending

    async def next_turn(self, last: TurnResult | None) -> Turn | Ending:
        """Chooses the next step from the last one's result, or ends the run."""

    def prepare(self, turn: Turn) -> Ending | None:
        """Pays for writing the step. Returns an ending if the agent cannot."""

    def read(self, turn: Turn, output: str) -> Ending | None:
        """Takes in a step's output. Returns an ending if the agent cannot."""
