"""A person at a terminal. To the harness, their whole session is one step."""

from sandboxes.harness.agents.agent import Turn, TurnResult
from sandboxes.harness.ending import Ending
from sandboxes.harness.shell.terminal import Terminal
from sandboxes.scenario.scenario import Step


class TerminalAgent:
    tokens = 0
    when_cancelled = Ending("completed", "It was closed.")

    def __init__(self, step: Step, terminal: Terminal) -> None:
        self._turn = Turn(1, step, terminal=terminal)

    async def next_turn(self, last: TurnResult | None) -> Turn | Ending:
        return last.ending if last else self._turn

    def prepare(self, turn: Turn) -> None:
        """A person spends no tokens."""

    def read(self, turn: Turn, output: str) -> None:
        """They have read it on their screen."""
