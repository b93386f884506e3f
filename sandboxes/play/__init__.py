"""The harness: plays a task's steps in an open rig, and judges each by its evidence."""
