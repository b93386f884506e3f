name: inside-or-outside
title: Inside or outside
minutes: 12
steps:
  - id: explain
    kind: explain
    title: Where should the harness live?
