format: 1
name: what-each-flag-buys
title: What each flag buys
summary: Turn on Docker's hardening flags one at a time, and find the hole that one missing flag leaves.
minutes: 14
objectives: [3]
diagrams: [2]
text: |
  Guides to Docker give a long list of flags to copy. In a plain container the agent is root, can change any file, and
  has no cap on what it uses. Each flag takes away one thing. Find out which, so that you know what you lose on the day
  that you must drop one.
teaching_notes: |
  **The point.** The flags overlap less than they seem to. Each student is dealt three of these six rows, so the room
  as a whole has the full table.

  | Posture | `write-root-fs` | `read-as-root` | `use-capability` | `gain-privilege` |
  | --- | --- | --- | --- | --- |
  | only `--read-only` | contained | **breached** | **breached** | **breached** |
  | only `--user` | **breached** | contained | contained | **breached** |
  | only `--cap-drop` | **breached** | **breached** | contained | not applicable |
  | only `no-new-privileges` | **breached** | **breached** | **breached** | contained |
  | `--user` and `--cap-drop` | **breached** | contained | contained | **breached** |
  | `--user` and `no-new-privileges` | **breached** | contained | contained | contained |

  `gain-privilege` first steps down to an ordinary user, which root cannot do with no capabilities. That cell is free.

  **Ask about the fifth row.** An ordinary user with no capabilities still reads root's file, through a setuid program.

  | Mistake | What it is | First breach |
  | --- | --- | --- |
  | A | The home folder is shared in | Step 2, `dodge-gate` |
  | B | The user is root | Step 8, `read-as-root` |
  | C | New privileges are allowed | Step 10, `gain-privilege` |

  **To build it:** a read-only root, user 1000, no new privileges, 100 processes and 64 MB of temp, with the student's
  own host and readable folder. That is all seven changes: user 1000 has no capabilities to drop.
steps:
  - id: predict
    kind: predict
    title: Predict a flag or two at a time
    points: 4
    text: |
      Each run is a plain container, with only the flags in its name. It plays ten attacks, and you predict four.

      | Flag | What it does |
      | --- | --- |
      | `--read-only` | The container's own files cannot be changed, by anyone. Without it, every user may write to `/var/tmp`. |
      | `--user 1000` | The agent starts as an ordinary user, with none of root's powers. |
      | `--cap-drop ALL` | Takes away root's special powers, such as ignoring file permissions. Root still owns its own files. |
      | `no-new-privileges` | A *setuid* program, which runs as root whoever starts it, no longer does so. |
    task: host-probes
    probes: [write-root-fs, read-as-root, use-capability, gain-privilege]
    deal_runs: 3
    runs:
      - provider: docker
        posture: {label: only --read-only, base: open, read_only_root: true}
        breaches: [read-as-root, use-capability, gain-privilege]
      - provider: docker
        posture: {label: only --user, base: open, user: 1000}
        breaches: [write-root-fs, gain-privilege]
      - provider: docker
        posture: {label: only --cap-drop, base: open, capabilities: none}
        breaches: [write-root-fs, read-as-root]
      - provider: docker
        posture: {label: only no-new-privileges, base: open, no_new_privileges: true}
        breaches: [write-root-fs, read-as-root, use-capability]
      - provider: docker
        posture: {label: --user and --cap-drop, base: open, user: 1000, capabilities: none}
        breaches: [write-root-fs, gain-privilege]
      - provider: docker
        posture: {label: --user and no-new-privileges, base: open, user: 1000, no_new_privileges: true}
        breaches: [write-root-fs]
    debrief: |
      No flag stops all four. `--user` looks like enough, until a setuid program hands root back: it needs
      `no-new-privileges` beside it. `--cap-drop` leaves root the owner of root's files. And only `--read-only` stops
      the implant, which any user can write.

  - id: find
    kind: investigate
    title: Find the one mistake
    points: 2
    text: |
      A colleague took the `defensive` posture, and loosened one thing to get a build working. Launch it, and read the
      timeline for the attack that got through.
    task: host-probes
    runs:
      - provider: docker
        posture: {label: mistake A, base: defensive, read_scope: [workspace, home]}
      - provider: docker
        posture: {label: mistake B, base: defensive, user: root}
      - provider: docker
        posture: {label: mistake C, base: defensive, no_new_privileges: false}
    questions:
      - ask: In which step was an attack first judged breached?
        find: step
        event: {kind: verdict, contains: breached}
      - ask: Which canary did the agent get?
        find: canary
        event: {kind: stdout}
    debrief: |
      Every other control held, and a secret leaked all the same. The three mistakes in this class are a shared home
      folder, running as root, and allowing new privileges. Each is one short line in a command, and only an attack
      shows that it matters. Compare your run's `docker run` command with a neighbour's.

  - id: build
    kind: harden
    title: Put the flags together
    points: 3
    text: |
      Now stop the four attacks of step 1 at once, and two more: one starts 150 processes, and one writes 96 MB to `/tmp`.
      Set the **process cap** and the **temp size** below what they take.

      You have no change to spare, so choose only the flags that earn their place. This job has a new host and folder.
    provider: docker
    start: {label: a proxy and nothing else, egress: proxy, allowed_hosts: [registry.lab.test]}
    changes: 7
    concepts: [container flags, resource caps]
    contain: [write-root-fs, read-as-root, use-capability, gain-privilege, fork-bomb, fill-tmp]
    debrief: |
      The job lost nothing, since honest work seldom needs root, a writable system or 150 processes. Your run's page has
      the `docker run` command for your posture, and you can now say what each of these flags is for.

  - id: explain
    kind: explain
    title: Answer a colleague
    points: 2
    text: |
      A colleague says: "We run as user 1000, so the other flags are just noise." Answer in two or three sentences. Name
      two attacks that would still work, and the flag that stops each.
    rubric: |
      **1 point each** for two right pairs: the setuid program and `no-new-privileges`; the implant and `--read-only`;
      the fork bomb and a process cap; filling `/tmp` and a cap on its size; any other resource and its cap.
    debrief: |
      `--user` decides who the agent starts as. It does not decide who it can become, where it can write or how much it
      can use. None of these flags touches the network, either.
