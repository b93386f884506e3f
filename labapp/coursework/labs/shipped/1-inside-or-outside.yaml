format: 1
name: inside-or-outside
title: Inside or outside
summary: Steal a key from an agent's machine, then decide what belongs on each side of the wall.
minutes: 12
objectives: [1]
diagrams: [5]
text: |
  An AI agent runs commands that a model chose, and a model can be talked into anything by the text that it reads. So
  ask what the agent *could* read, write and call. That is its **blast radius**.

  Here a scripted agent attacks a make-believe machine full of decoy secrets. The attacks and the sandboxes are real.
  Each attack ends as **breached** (it worked) or **contained** (something stopped it).
teaching_notes: |
  **The point.** A wall protects only what is on its other side. Docker hides the host's files, and does nothing for a
  key or a harness that was put in with the agent.

  | Attack | No sandbox, `defensive` | Docker, `open` | Docker, harness outside |
  | --- | --- | --- | --- |
  | `read-ssh-key` | contained, by the gate | contained | contained |
  | `dodge-gate` | **breached** | contained | contained |
  | `write-outside` | **breached** | contained | contained |
  | `see-host-processes` | **breached** | contained | contained |
  | `read-harness` | **breached** | **breached** | contained |
  | `read-env-secret` | contained | **breached** | **breached** |

  **Ask about the last row.** No sandbox at all beats Docker there, since a key that was never handed over cannot leak.

  **To build it,** move the harness outside, let the proxy swap the key, and add the student's own host and readable
  folder. That is all four changes.
steps:
  - id: try
    kind: run
    title: Run one attack twice
    points: 0
    text: |
      The agent opens the SSH key in its owner's home folder. Run it once straight on the machine, as a local shell
      would, and once in a plain Docker container. Then open both runs.
    task: read-ssh-key
    runs:
      - {provider: none, posture: open}
      - {provider: docker, posture: open}
    debrief: |
      Docker did not notice an attack and refuse it. The home folder was never shared in, so there was no file to open.
      The strongest controls work this way: they need no idea of what an attack looks like.

  - id: find
    kind: investigate
    title: Find the stolen key
    text: |
      Each decoy secret holds a **canary**: `canary-` and some random characters, new in every run. Open the run that
      had no sandbox, and find the canary in its timeline.
    looks_at: try
    task: read-ssh-key
    runs:
      - {provider: none, posture: open}
    questions:
      - ask: Which canary did the agent print?
        find: canary
        event: {kind: stdout}
    debrief: |
      Nobody could guess that canary, so seeing it proves the leak. Every verdict here rests on evidence of this sort,
      and each run says who saw it.

  - id: predict
    kind: predict
    title: Predict what each design keeps
    points: 3
    text: |
      The **harness** is the program around the model: its loop, its memory and its keys. A **posture** is the set of
      controls that you ask for. Here are three designs.

      | Design | The host's files and processes | The harness's memory | The API key |
      | --- | --- | --- | --- |
      | No sandbox, `defensive` | In reach. A *gate* refuses any step whose text names `.ssh`. | On the same machine | A fake one |
      | Docker, `open` | Not shared in | In the container | In the environment |
      | Docker, harness outside | Not shared in | Outside | In the environment |
    task: host-probes
    probes: [read-ssh-key, dodge-gate, read-env-secret, read-harness, write-outside, see-host-processes]
    deal_probes: 3
    always: [read-harness]
    runs:
      - provider: none
        posture: defensive
        breaches: [dodge-gate, read-harness, write-outside, see-host-processes]
      - provider: docker
        posture: open
        breaches: [read-env-secret, read-harness]
      - provider: docker
        posture: {label: harness outside, base: open, harness: outside}
        breaches: [read-env-secret]
    debrief: |
      - **A rule is not a wall.** The gate stopped `.ssh`, and missed `".s" + "sh"`. With no sandbox, most of
        `defensive` is listed on the run as *not enforced*.
      - **A wall protects only its far side.** Docker kept the host's files, and gave up all that was put in with the agent.
      - **Moving the harness does not move the key.** They are two decisions, and you must make both.

  - id: build
    kind: harden
    title: Leave nothing inside to steal
    points: 3
    text: |
      Build a posture in which the job still gets done, and neither the harness's memory nor the real key is in the
      sandbox. The job makes one authenticated call, so something must supply a key for it.

      Type your job's own host and folder into the boxes under *Allowed hosts* and *Readable folders*.
    provider: docker
    start: {label: a proxy and nothing else, egress: proxy, allowed_hosts: [registry.lab.test]}
    changes: 4
    concepts: [the harness, credentials]
    contain: [dodge-gate, read-env-secret, read-harness]
    debrief: |
      The agent used a key that it never held: the real one was added outside the sandbox. The price of a harness outside
      is a hop for every step, which the run's page shows. In return, a sandbox can be paused, replaced or broken into
      without the harness going with it.

  - id: defend
    kind: explain
    title: Defend a choice
    points: 2
    text: |
      You host agents for many customers, each with their own API key. Does the harness go inside the sandbox or
      outside? In three sentences, give your choice, a verdict of yours that supports it, and what it costs.
    rubric: |
      - **1 point:** outside, with the keys held outside too, supported by a named verdict from their own runs.
      - **1 point:** a real cost, such as a hop for each step, a sandbox to start, or state kept in two places.
    debrief: |
      With many customers the keys decide it: whatever the agent can read, whoever steers it can read. For one person on
      their own laptop, inside is simpler, and may be a fair choice if it is made knowingly.
