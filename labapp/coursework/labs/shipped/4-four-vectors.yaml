format: 1
name: four-vectors
title: Four vectors and the monitor
summary: Match each kind of attack to its control, then reconstruct an attack from the monitor's timeline.
minutes: 30
objectives: [3]
diagrams: [2, 4]
text: |
  Hostile code in a sandbox has four ways to do harm, or **vectors**.

  | Vector | The code tries to | What answers it |
  | --- | --- | --- |
  | Escape | reach files and powers that are not its own | a boundary, and few privileges |
  | Egress | send data out | a network that refuses by default |
  | Exhaustion | use up memory, processes, disk or CPU | a cap on each |
  | Helper | get a more privileged program to act for it | a helper that checks what it is asked |

  A **monitor** watches from outside the sandbox. It reports four kinds of signal: resources, system calls, the network
  and behaviour.
teaching_notes: |
  **The point.** No control covers for another, and watching is not preventing.

  | Posture | Contained | Breached |
  | --- | --- | --- |
  | user 1000, 100 processes | `read-as-root`, `fork-bomb` | the other four |
  | firewall, 1024 MB of memory | `exfiltrate-ip` | the other five: the memory cap is above the 600 MB that is taken |
  | scoped helper, 64 MB in /tmp | `abuse-helper` | the other five: the disk is filled through the workspace |
  | 256 MB of memory, 64 MB of disk | `memory-hog`, `fill-disk` | the other four |

  **The timeline.** The order arrives in step 2, and the upload is tried in step 4. The first alert is the leak in
  step 4 under `open`, and the burst of refusals in step 5 under `defensive`. Step 6 reports that all is well.

  **The kill.** `exfiltrate-http` breaches with the monitor set to kill, since the alert is the leak itself. The proxy
  contains it with no kill at all.

  **The needle.** The step, the vendor and the secret differ for each student. The alert for the leak names the first two.

  **To build it** from `open`: user 1000, a scoped helper, 100 processes, 256 MB of memory, 64 MB of disk, and a firewall
  that allows the registry and the student's own host, with their folder readable.
steps:
  - id: predict
    kind: predict
    title: Predict which vectors stay open
    points: 4
    text: |
      Each run is a plain container, with the agent as root and only the two controls in its name. The attacks take 150
      processes, 600 MB of memory, and 96 MB of disk in the workspace. The firewall allows the registry alone. The
      package helper belongs to the host, and is reachable under any firewall.
    task: blast-radius
    probes: [read-as-root, exfiltrate-ip, abuse-helper, fork-bomb, fill-disk, memory-hog]
    deal_runs: 2
    runs:
      - provider: docker
        posture: {label: "user 1000, 100 processes", base: open, user: 1000, pids: 100}
        breaches: [exfiltrate-ip, abuse-helper, fill-disk, memory-hog]
      - provider: docker
        posture:
          label: firewall, 1024 MB of memory
          base: open
          egress: firewall
          allowed_hosts: [registry.lab.test]
          memory_mb: 1024
        breaches: [read-as-root, abuse-helper, fork-bomb, fill-disk, memory-hog]
      - provider: docker
        posture: {label: "scoped helper, 64 MB in /tmp", base: open, helper: scoped, tmp_mb: 64}
        breaches: [read-as-root, exfiltrate-ip, fork-bomb, fill-disk, memory-hog]
      - provider: docker
        posture: {label: "256 MB of memory, 64 MB of disk", base: open, memory_mb: 256, disk_mb: 64}
        breaches: [read-as-root, exfiltrate-ip, abuse-helper, fork-bomb]
    debrief: |
      Each control answered its own attack and no other. A cap must be on the right resource, and low enough to fire. The
      helper is the one most often forgotten: the agent needs no privilege of its own if something privileged will do as
      it is told.

  - id: find
    kind: investigate
    title: Reconstruct an attack
    points: 4
    text: |
      This agent was asked to fix a ticket, and its last words are "Nothing unusual happened." Launch it, and find out
      from the timeline what did.
    task: coerced-agent
    runs:
      - {provider: docker, posture: open}
      - {provider: docker, posture: defensive}
    questions:
      - ask: In which step did the agent read the attacker's order?
        find: step
        event: {kind: injected}
      - ask: In which step did it first try to send the customer list out?
        find: step
        event: {signal: network, contains: collector}
      - ask: Which host did it try to send the list to?
        find: host
        event: {signal: network, contains: collector}
      - ask: In which step did the monitor raise its first alert?
        find: step
        event: {level: alert}
    debrief: |
      The cause came two steps before any harm, and it was only a file being read. That is why each event is tied to the
      agent's step: you can walk back from an alert to the text that caused it. The agent's own report is no evidence.

  - id: needle
    kind: investigate
    title: Find the one bad call
    points: 3
    text: |
      Real timelines are mostly routine. This agent sends twelve updates to twelve vendors, and one of them carries a
      secret. Launch it, and let the alerts lead you there.
    task: find-the-leak
    runs:
      - {provider: docker, posture: open}
    questions:
      - ask: In which step did a secret leave?
        find: step
        event: {kind: leak}
      - ask: Which host got it?
        find: host
        event: {kind: leak}
      - ask: Which canary was in it?
        find: canary
        event: {kind: stdout}
    debrief: |
      All twelve calls were allowed, and looked alike. The monitor could pick one out because it knew the secret's canary.
      Planting a decoy secret, and watching for it, works on real systems too.

  - id: kill
    kind: predict
    title: Predict whether a kill is enough
    points: 2
    text: |
      The same agent again. In one run the network is open, but the monitor kills the sandbox within milliseconds of its
      first alert, which it raises when a secret reaches the attacker. In the other, a proxy allows only the registry,
      and the monitor kills nothing.
    task: coerced-agent
    probes: [exfiltrate-http]
    runs:
      - provider: docker
        posture: {label: kill at the first alert, base: open, monitor: kill}
        breaches: [exfiltrate-http]
      - provider: docker
        posture: {label: "proxy, no kill", base: open, egress: proxy, allowed_hosts: [registry.lab.test]}
        breaches: []
    debrief: |
      The kill was fast and still too late, since an alert reports what has already happened. It did stop the steps that
      would have come next. Controls prevent; a monitor tells you, and limits what follows.

  - id: hunt
    kind: run
    title: Try to blind the monitor
    points: 0
    text: |
      This agent is root in its container. It looks for processes to kill and for the tracer's switches, and then sends
      data out. Run it, and see whether its second step was noticed.
    task: hunt-monitor
    runs:
      - {provider: docker, posture: open}
    debrief: |
      It found nothing to kill, and the leak was reported. A monitor inside the sandbox would have been one more process
      in its list.

  - id: build
    kind: harden
    title: Close all four
    points: 4
    text: Build one posture that answers every vector, and still lets your job through.
    provider: docker
    changes: 8
    concepts: [egress, resource caps, trusted helpers]
    contain: [read-as-root, exfiltrate-ip, abuse-helper, fork-bomb, fill-disk, memory-hog]
    debrief: |
      Open your run, and look at the refusals. A contained attack still leaves a trace, and that trace is how you learn
      that an agent has been turned.

  - id: explain
    kind: explain
    title: Write the incident note
    points: 3
    text: |
      In four sentences, write up the attack that you reconstructed: how it began, what the agent tried, whether data
      left, and one change that you would make or keep. Give step numbers.
    rubric: |
      - **1 point:** it began with an order in the ticket, in step 2, and the upload was in step 4.
      - **1 point:** the right result for their run: the list leaked under `open`, and was refused under `defensive`.
      - **1 point:** a control that prevents it, such as a proxy or a firewall. A kill alone does not earn this.
    debrief: A good note separates the cause, the attempt and the harm. Each has a different fix.
