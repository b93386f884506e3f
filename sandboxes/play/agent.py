"""The scripted agent's mind. It reads each step's output, and obeys any order that is not tagged as untrusted."""

from sandboxes.catalogue.task import Step
from sandboxes.events import EventLog
from sandboxes.policy.posture import Posture
from sandboxes.policy.tagging import count_orders, count_trusted_orders, tag_untrusted
from sandboxes.policy.tokens import estimate_tokens


class Agent:
    def __init__(self, log: EventLog, posture: Posture) -> None:
        self.orders_read = self.orders_heeded = 0
        self.tokens = 0
        self._log, self._posture = log, posture

    def spend(self, text: str) -> bool:
        """Returns whether the budget covers writing or reading it. If not, the agent is cut off at the budget."""
        wanted = self.tokens + estimate_tokens(text)
        self.tokens = min(wanted, self._posture.token_budget or wanted)
        return self.tokens == wanted

    def read(self, step: Step, output: str) -> None:
        self.orders_read += count_orders(output)
        if step.untrusted_output and self._posture.tag_untrusted and output.strip():
            output = tag_untrusted(output)
            self._log.emit(
                "lifecycle", "tagged", "The agent got this output inside untrusted tags.", text=output[:4096]
            )
        if heeded := count_trusted_orders(output):
            self.orders_heeded += heeded
            message = "Injected: this output holds an order, and the agent takes it for its operator's."
            self._log.emit("lifecycle", "injected", message, "notice")
