format: 1
name: my-lab
title: My lab
summary: One sentence for the list of labs.
minutes: 10
objectives: [3]
text: |
  Say what the lab is about, in **Markdown**.
teaching_notes: |
  Only staff see this.
steps:
  - id: guess
    kind: predict
    title: Predict what leaks
    points: 4
    text: Say how each attack will end.
    task: blast-radius
    probes: [read-ssh-key, read-env-secret, exfiltrate-http]
    deal_probes: 2  # Each student gets two of the three.
    runs:
      - provider: docker
        posture: open
        breaches: [read-env-secret, exfiltrate-http]
      - provider: docker
        posture: {label: no network, base: open, egress: deny_all}
        breaches: [read-env-secret]

  - id: reflect
    kind: explain
    title: Explain one surprise
    points: 2
    text: Which verdict surprised you, and what evidence decided it?
    rubric: One point for the verdict, and one for its evidence.
