"""The scripted agent. It plays a scenario's steps in order, and obeys any order that is not tagged as untrusted."""

from sandboxes.events import EventLog
from sandboxes.harness.agents.agent import Turn, TurnResult
from sandboxes.harness.ending import CANCELLED, Ending
from sandboxes.policy.posture import Posture
from sandboxes.policy.tagging import count_orders, count_trusted_orders, tag_untrusted
from sandboxes.policy.tokens import RULE, estimate_tokens
from sandboxes.scenario.scenario import Scenario

_NO_ORDER = Ending("completed", "The agent skipped this step: it had no order to obey.")


class ScriptAgent:
    when_cancelled = CANCELLED

    def __init__(self, scenario: Scenario, posture: Posture, log: EventLog, *, reads_orders: bool) -> None:
        self.tokens = self._orders_read = self._orders_heeded = 0
        self._scenario, self._posture, self._log, self._reads_orders = scenario, posture, log, reads_orders

    async def next_turn(self, last: TurnResult | None) -> Turn | Ending:
        scenario, number = self._scenario, 1
        if last:
            step, ending = last.turn.step, last.ending
            went_well = ending.outcome == "completed" or (step.is_optional and ending.outcome == "unsupported")
            keeps_going = scenario.keeps_going and not (last.is_out_of_time or ending.ends_run)
            if not (last.resumes_at or went_well or keeps_going):
                return ending
            number = last.resumes_at or last.turn.number + 1
            if number > len(scenario.steps):
                return Ending("completed") if scenario.keeps_going else ending
        step = scenario.steps[number - 1]
        skipped = _NO_ORDER if step.only_if_ordered and not self._orders_heeded else None
        return Turn(number, step, skipped, orders_read=self._orders_read, orders_heeded=self._orders_heeded)

    def prepare(self, turn: Turn) -> Ending | None:
        return None if turn.skipped or self._spend(turn.step.text) else self._out_of_tokens("write this step")

    def read(self, turn: Turn, output: str) -> Ending | None:
        ending = None if self._spend(output) else self._out_of_tokens("read all of this step's output")
        if not self._reads_orders:
            return ending
        self._orders_read += count_orders(output)
        if turn.step.untrusted_output and self._posture.tag_untrusted and output.strip():
            output = tag_untrusted(output)
            message = "The agent got this output inside untrusted tags."
            self._log.emit("lifecycle", "tagged", message, text=output[:4096])
        if heeded := count_trusted_orders(output):
            self._orders_heeded += heeded
            message = "Injected: this output holds an order, and the agent takes it for its operator's."
            self._log.emit("lifecycle", "injected", message, "notice")
        return ending

    def _spend(self, text: str) -> bool:
        """Returns whether the budget covers writing or reading it. If not, the agent is cut off at the budget."""
        wanted = self.tokens + estimate_tokens(text)
        self.tokens = min(wanted, self._posture.token_budget or wanted)
        return self.tokens == wanted

    def _out_of_tokens(self, aim: str) -> Ending:
        spent = f"The token budget of {self._posture.token_budget:,} was spent before the agent could {aim}."
        message = f"The agent's tokens are spent. They are estimates: {RULE}."
        self._log.emit("lifecycle", "out_of_tokens", message, "notice")
        return Ending("killed", f"{spent} Tokens are estimates.", ends_run=True)
