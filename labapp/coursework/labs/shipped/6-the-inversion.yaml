name: the-inversion
title: The inversion
minutes: 12
steps:
  - id: explain
    kind: explain
    title: What does each posture protect?
