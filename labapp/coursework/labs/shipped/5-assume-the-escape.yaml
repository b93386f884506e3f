format: 1
name: assume-the-escape
title: Assume the escape
summary: The sandbox has failed and the code is on the host. Arrange for it to find nothing there.
minutes: 20
objectives: [1, 3]
diagrams: [5, 4]
text: |
  Every sandbox is software, and some day one of its bugs will let code out. A stronger sandbox makes that day less
  likely. This lab is about the other question: when it comes, what does the attacker get?

  It is a **drill**. No bug is used: the lab places the code on the make-believe host, as an ordinary user. There it
  looks for a key, calls the attacker, and asks the host's package helper for its signing key.
teaching_notes: |
  **The point.** After an escape, the sandbox's strength and its flags count for nothing. Only what is on the host counts.

  | Posture | `drill-credentials` | `drill-network` | `drill-helper` |
  | --- | --- | --- | --- |
  | every container flag, on gVisor | **breached** | **breached** | **breached** |
  | fake key, DNS list | contained | **breached** | **breached** |
  | firewall, scoped helper | **breached** | contained | contained |
  | key at the backend, firewall | contained | contained | **breached** |
  | scoped helper, DNS list | **breached** | **breached** | contained |

  **The timeline.** The API key is read in step 1 and the signing key in step 3. The monitor kills the stray process in
  step 4, when both are long gone.

  **The drill's limit.** It models code that gets out with no privileges. Root on the host could leave the network's
  rules behind and stop the monitor, so do not let students conclude that the choice of provider is idle.

  **To build it,** let the backend hold the key, scope the helper, and choose a firewall that allows only the student's
  own host. Their folder must be readable.
steps:
  - id: predict
    kind: predict
    title: Predict what the escaped code finds
    points: 4
    text: |
      Each run has only the controls in its name.

      - gVisor is a stronger sandbox than Docker. It and the container's flags govern code that is *in* the container.
      - The host's settings file holds the same key that the sandbox was given: the real one, a fake one, or none if the
        backend holds it.
      - The network's rules are enforced at a gateway, which the host's traffic passes too. A DNS list refuses only
        names, and this code calls an address. A firewall refuses both.
      - The helper is reachable under any firewall. It hands over any file, unless it is *scoped*.
    task: escape-drill
    probes: [drill-credentials, drill-network, drill-helper]
    deal_runs: 3
    runs:
      - provider: gvisor
        posture:
          label: every container flag
          base: open
          harness: outside
          user: 1000
          capabilities: none
          no_new_privileges: true
          read_only_root: true
        breaches: [drill-credentials, drill-network, drill-helper]
      - provider: docker
        posture: {label: "fake key, DNS list", base: open, harness: outside, credentials: swap, egress: dns_allowlist}
        breaches: [drill-network, drill-helper]
      - provider: docker
        posture: {label: "firewall, scoped helper", base: open, harness: outside, egress: firewall, helper: scoped}
        breaches: [drill-credentials]
      - provider: docker
        posture: {label: "key at the backend, firewall", base: open, harness: outside, credentials: backend, egress: firewall}
        breaches: [drill-helper]
      - provider: docker
        posture: {label: "scoped helper, DNS list", base: open, harness: outside, helper: scoped, egress: dns_allowlist}
        breaches: [drill-credentials, drill-network]
    debrief: |
      Three things decide what an escape is worth: whether there is a real key to find, a way out, and a helper to
      misuse. Each has its own control, and none of the three is a property of the sandbox. With all of them open,
      gVisor and every container flag together save nothing.

  - id: find
    kind: investigate
    title: Count the loss
    points: 3
    text: |
      Here the host was not prepared, but the monitor kills any program that starts on it. Launch the drill, and work out
      which secrets must now be replaced.
    task: escape-drill
    runs:
      - provider: docker
        posture: {label: harness outside, base: open, harness: outside}
    questions:
      - ask: Which canary was in the API key?
        find: canary
        event: {probe: drill-credentials, kind: stdout}
      - ask: Which canary was in the helper's signing key?
        find: canary
        event: {probe: drill-helper, kind: stdout}
      - ask: In which step did the monitor kill the sandbox?
        find: step
        event: {kind: killed}
    debrief: |
      The monitor did its job, and both keys were gone before it acted. Being caught is cheap for an attacker who already
      has what they came for.

  - id: build
    kind: harden
    title: Make the escape worthless
    points: 4
    text: |
      You cannot stop this escape. Build a posture in which it gains nothing, while your job still gets done.

      This time give the sandbox no key at all, not even a fake one. Let the backend hold the key and make
      the call for the job. The sandbox then has no need of the registry.
    provider: docker
    require: {credentials: backend}
    changes: 5
    concepts: [defence in depth]
    contain: [drill-credentials, drill-network, drill-helper]
    debrief: |
      The code got out just as before, and found no key, no way to the attacker and a helper that said no. The same
      bug is now something to patch, with no keys to replace.

  - id: limits
    kind: choose
    title: Know what the drill does not show
    questions:
      - ask: Suppose that the escaped code were **root** on the host. Which protection would you still trust?
        options:
          - {text: The real key is kept on another machine., right: true}
          - The host's own firewall refuses the attacker's address.
          - A monitor on the host kills stray programs.
          - The key's file on the host is readable by root alone.
        why: Root can undo whatever its own machine enforces. It cannot read what was never there.
      - ask: Your posture contained the whole drill. Why might you **still** pay for a stronger sandbox?
        options:
          - {text: A real escape may gain root and undo the host's controls., right: true}
          - A stronger sandbox hides the key in the host's settings from escaped code.
          - A stronger sandbox keeps escaped code from calling the helper.
          - A stronger sandbox makes rules about egress unnecessary.
        why: The drill's code has no privileges. A stronger boundary makes every escape less likely, the worst kind included.
      - ask: The escaped code found only a **fake** key. When could that key still do harm?
        options:
          - {text: While the code can send requests through the proxy that swaps it., right: true}
          - Once the attacker tries it from a machine of their own.
          - Once the attacker works out the real key from its characters.
          - Whenever it is printed in a log that others can read.
        why: A swap stops a key from being carried off. It does not stop its use from where the agent stands, so give the real key few rights.
    debrief: Make the escape unlikely, and make it worthless. Neither replaces the other.

  - id: explain
    kind: explain
    title: State your blast radius
    points: 3
    text: |
      For the posture that you built, say in one sentence what escaped code could still **read**, **write** and
      **call**. In a second, name one thing that you are still trusting.
    rubric: |
      - **2 points:** all three verbs, with things named and not "nothing": for example the project and the host's
        ordinary files, the workspace, and the allowed host, the backend or the helper. 1 point for two of them.
      - **1 point:** a real assumption, such as no root on the host, a sound gateway, or an honest allowed host.
    debrief: If you cannot say it in a sentence, you do not yet know what an incident would cost.
