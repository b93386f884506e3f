"""The course's six questions. The first answer to each is its default."""

from dataclasses import dataclass
from typing import NamedTuple


class Answers(NamedTuple):
    isolation: str
    latency: str
    state: str
    egress: str
    tenancy: str
    cost: str


@dataclass(frozen=True)
class Question:
    title: str
    asks: str
    options: dict[str, str]


QUESTIONS = {
    "isolation": Question(
        "Isolation",
        "What code will run in it?",
        {
            "hostile": "Anything: an attacker may steer the agent",
            "careless": "An agent's, on input that I trust",
            "trusted": "Only my own, while I develop",
        },
    ),
    "latency": Question(
        "Latency",
        "How soon must a new sandbox answer?",
        {"second": "Within a second", "instant": "Within 100 ms", "any": "It can take its time"},
    ),
    "state": Question(
        "State",
        "What must last from one call to the next?",
        {
            "files": "Files, at most",
            "processes": "Running programs, such as a server",
            "memory": "All its memory, saved and resumed later",
        },
    ),
    "egress": Question(
        "Egress control",
        "What may it reach on the network?",
        {"allowlist": "Only the hosts that I list", "nothing": "Nothing at all", "anything": "Anything"},
    ),
    "tenancy": Question(
        "Tenancy",
        "Whose sandboxes share a machine?",
        {"single": "One team's", "multi": "Those of customers who are strangers"},
    ),
    "cost": Question(
        "Cost",
        "How do you want to pay?",
        {"either": "Either way", "flat": "A flat cost, on machines that I run", "metered": "By use, to a vendor"},
    ),
}
DEFAULT_ANSWERS = Answers(**{key: next(iter(question.options)) for key, question in QUESTIONS.items()})
