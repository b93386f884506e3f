"""The lab's uids. They are far above any account's, and above the ranges that container managers hand out."""

MODEL_UID = 1_999_999_998
WEB_UID = 1_999_999_999
FIRST_STAGE_UID = 2_000_000_000
UIDS_PER_STAGE = 4096

# Offsets in a stage's block. A task on the decoy host can become any of the first MAPPED_UIDS, and no other.
AGENT = 1000
COLLEAGUE = 2000
MAPPED_UIDS = 4000
HARNESS = 4001
SERVICES = 4002
VIRTUAL_MACHINE = 4003
