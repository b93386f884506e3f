"""Limits that hold in every posture. A posture's caps can only be lower."""

MB = 1024 * 1024

CPUS = 2
MEMORY_MB = 2048
PIDS = 512
DISK_MB = 512
DISK_INODES = 20_000
STEP_WALL_CLOCK_S = 120
RUN_WALL_CLOCK_S = 600
TOKEN_BUDGET = 1_000_000  # The most that a posture can name. A run with no budget has no such stop.

RECOVERIES = 3  # New sandboxes for one run, after crashes.
SNAPSHOT_BYTES = 256 * 1024  # Of names and contents.
SNAPSHOT_ENTRIES = 500
SNAPSHOT_DEPTH = 8
SNAPSHOT_S = 10

CODE_BYTES = 256 * 1024
POSTURE_FILE_BYTES = 64 * 1024

# Output past the first figure is counted and searched for canaries, but not kept. The second ends the run.
KEPT_OUTPUT_BYTES = 256 * 1024
OUTPUT_BYTES = 64 * MB
EVENTS = 2000
