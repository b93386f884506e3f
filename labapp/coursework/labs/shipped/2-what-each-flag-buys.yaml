name: what-each-flag-buys
title: What each flag buys
minutes: 12
steps:
  - id: explain
    kind: explain
    title: Which flag would you keep?
