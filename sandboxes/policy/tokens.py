"""The rule by which the scripted agent's tokens are estimated. No model, and no tokeniser, is involved."""

import math

CHARS_PER_TOKEN = 4
RULE = f"one for every {CHARS_PER_TOKEN} characters of the steps that the agent writes and the output that it reads"


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text) / CHARS_PER_TOKEN)
