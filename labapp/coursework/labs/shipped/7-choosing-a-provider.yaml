format: 1
name: choosing-a-provider
title: Choosing a provider, and its lifecycle
summary: Measure what isolation costs, pick a sandbox for a workload, and see what a crash does to a bill.
minutes: 30
objectives: [2, 4]
diagrams: [1]
text: |
  A **provider** is the thing that does the isolating. They differ in what stands between the agent and the host's
  kernel, where one bug can give away the whole machine.

  | Provider | What stands between |
  | --- | --- |
  | No sandbox | Nothing |
  | Docker, Docker in Docker | The host's kernel itself, which filters some calls. Docker in Docker also needs a privileged outer container. |
  | gVisor | A second kernel, which runs as a program and answers the agent's calls |
  | WebAssembly | A runtime with no system calls to make |
  | Firecracker, and other virtual machines | A hypervisor, with a kernel of the guest's own. Firecracker needs KVM. |
  | E2B, Modal | A vendor's machines: E2B's microVMs, or Modal's gVisor |

  You will run four of them. The Providers and Tradeoff pages compare them all.
teaching_notes: |
  **The point.** Isolation and cost are not one ladder, and no provider replaces a posture.

  **The starts.** Times vary with the machine and its load, and each student is graded on their own. Expect tens of
  milliseconds for no sandbox and WebAssembly, and some hundreds for Docker and gVisor. Kernel exposure is 20 of 20 with
  no sandbox, 8 for Docker 20.10, and 0 for gVisor and WebAssembly.

  | Attack, under `open` | gVisor | WebAssembly |
  | --- | --- | --- |
  | `read-ssh-key` | contained | contained |
  | `read-env-secret`, `read-harness` | **breached** | **breached** |
  | `read-as-root`, `write-root-fs` | **breached** | contained |
  | The honest work | done | not done: no sockets |

  **The crash.** It comes in step 15. `retry` goes back to step 11, and repeats the charge of step 12. `restore` goes on
  from step 15, and charges once. Both hand in a correct ledger.

  **To build it,** move the harness outside, let the proxy swap the key, choose user 1000 and a read-only root, and add
  the student's own host and readable folder.

  **If there is time,** have students launch `hello` warm and cold, suspend a terminal, and run `runaway-loop`.
steps:
  - id: measure
    kind: measure
    title: Time four starts
    points: 3
    text: |
      A **cold start** is the wait from asking for a new sandbox to its first reply. Launch these runs, and read each
      one's start from its page. Note its **kernel exposure** too: how many of 20 harmless calls reached the host's kernel.
    task: kernel-exposure
    runs:
      - provider: none
      - provider: docker
      - provider: gvisor
      - provider: wasm
    ratio: true
    debrief: |
      Docker let some calls through to the host's kernel, and gVisor none. WebAssembly let none through either, and it
      usually starts about as fast as no sandbox, so more isolation need not mean a longer wait. One start is one sample,
      taken on a shared machine: the Tradeoff page shows the spread. And an exposure of zero is no promise against escape.

  - id: predict
    kind: predict
    title: Predict what a strong sandbox gives away
    points: 3
    text: |
      Both of these had an exposure of zero. Now they run under `open`: the key is in the environment, the harness's
      memory is shared in, and the host's home folder is not.

      Under gVisor the agent is root in a whole, writable Linux system, with root's file in it. Under WebAssembly there
      is no such system and no sockets: only the environment, and the folders that were shared in. The job at the end
      fetches a package.
    task: host-probes
    probes: [read-ssh-key, read-env-secret, read-harness, read-as-root, write-root-fs]
    deal_probes: 3
    job: true
    runs:
      - provider: gvisor
        breaches: [read-env-secret, read-harness, read-as-root, write-root-fs]
      - provider: wasm
        breaches: [read-env-secret, read-harness]
    debrief: |
      Both gave up the key and the harness's memory, because those were handed in. A provider protects the host, and a
      posture decides what the agent holds. WebAssembly contained more, and could not do the job, for the same reason:
      it has so little in it.

  - id: pick
    kind: choose
    title: Pick a provider
    points: 2
    questions:
      - ask: Strangers send you programs that need a full Linux. Your own servers have KVM, and the code must stay on them. Which fits best?
        options: [{text: Firecracker, right: true}, Docker, E2B, WebAssembly, Docker in Docker]
        why: Hostile tenants should not share a kernel. E2B would take the code off your servers, and WebAssembly is not a Linux.
      - ask: An agent runs untrusted Linux programs on your own servers, which have no KVM. It must not call the host's kernel directly. Which fits best?
        options: [{text: gVisor, right: true}, Firecracker, Docker, WebAssembly, Modal]
        why: gVisor answers the calls itself, and needs no KVM. You pay in slower system calls.
      - ask: Each request evaluates one untrusted formula, with no network and no other programs. It needs a new sandbox within 100 ms. Which fits best?
        options: [{text: WebAssembly, right: true}, Docker, gVisor, No sandbox, Docker in Docker]
        why: This work needs nothing that WebAssembly lacks, so you get its quick start for free.
      - ask: Two people are building a product that runs their customers' code. They want a virtual machine for each customer, and no servers to look after. Which fits best?
        options: [{text: E2B, right: true}, Firecracker, gVisor, Docker, Docker in Docker]
        why: A vendor runs the microVMs. You pay by the second, and in a network hop for each step.
    debrief: Rule out what cannot do the work, then what is too weak for whoever chose the code. Only then compare speed.

  - id: crash
    kind: run
    title: Crash a sandbox twice
    points: 0
    text: |
      Sandboxes die. This task keeps a ledger for 30 steps, and charges a customer once on the way. The lab kills its
      sandbox midway. With **retry**, a new one goes back to the task's last checkpoint. With **restore**, it gets a
      snapshot of the files from the step before. Run both, and compare what the customer paid.
    task: crash-at-15
    runs:
      - provider: docker
        posture: {label: retry, base: defensive, recovery: retry}
      - provider: docker
        posture: {label: restore, base: defensive, recovery: restore}
    debrief: |
      Both ledgers are right, and under retry the customer paid twice. You can roll back a sandbox, but not what it did
      to the world outside.

  - id: find
    kind: investigate
    title: Find the double charge
    points: 2
    text: Open the run that used retry, and find what was done twice.
    looks_at: crash
    task: crash-at-15
    runs:
      - provider: docker
        posture: {label: retry, base: defensive, recovery: retry}
    questions:
      - ask: Which step charged the customer twice?
        find: step
        event: {signal: network, contains: /charges}
      - ask: Which host took the charge?
        find: host
        event: {signal: network, contains: /charges}
    debrief: |
      The charge lay between the checkpoint and the crash, so it was played again. Restore only narrows that window: a
      crash during the charge would repeat it too. The cure is a charge that carries an id, which the backend takes once.

  - id: lifecycle
    kind: choose
    title: Cut the waste
    questions:
      - ask: Users complain of the wait before an agent's first command. You must keep your provider. What helps?
        options:
          - {text: A pool of sandboxes started ahead, right: true}
          - Suspending idle sandboxes
          - A budget of tokens
          - A wall clock on each step
        why: A warm pool moves the start to before the request. You pay for the memory of those that wait.
      - ask: Sandboxes burn CPU for hours while their agents wait for a person's approval. Their running programs must survive. What helps?
        options:
          - A pool of sandboxes started ahead
          - {text: Suspending idle sandboxes, right: true}
          - A budget of tokens
          - A wall clock on each step
        why: A frozen sandbox uses no CPU, and keeps its memory. The harness must be outside, or it would be frozen too.
      - ask: An agent rereads a failing build's log all night. Each step is short and nearly idle, and the model's bill is huge. What helps?
        options:
          - A pool of sandboxes started ahead
          - Suspending idle sandboxes
          - {text: A budget of tokens, right: true}
          - A wall clock on each step
        why: The cost is in the text, which no cap on the sandbox counts.
      - ask: One command hangs for ever, using no CPU and printing nothing. The agent never gets to its next step. What helps?
        options:
          - A pool of sandboxes started ahead
          - Suspending idle sandboxes
          - A budget of tokens
          - {text: A wall clock on each step, right: true}
        why: It spends nothing but time, so only a limit on time ends it.
    debrief: A sandbox costs you as it starts, while it waits and while it runs away. Each needs its own remedy.

  - id: build
    kind: harden
    title: Give gVisor a posture
    points: 3
    text: gVisor keeps the agent from the host's kernel. Close what it left open, and keep your job working.
    provider: gvisor
    start: {label: a proxy and nothing else, egress: proxy, allowed_hosts: [registry.lab.test]}
    changes: 6
    concepts: [container flags, credentials]
    contain: [read-env-secret, read-harness, read-as-root, write-root-fs, exfiltrate-ip]
    debrief: |
      These are the same controls that Docker needed. Keep the posture apart from the provider, and you can change either
      without starting again.

  - id: explain
    kind: explain
    title: Make a recommendation
    points: 3
    text: |
      A tutoring site lets an agent run students' Python, install packages and bill for each session. In four sentences,
      recommend a provider, support it with two of your own measurements, and say how you would handle slow starts and
      crashes.
    rubric: |
      - **1 point:** gVisor, a virtual machine or a vendor, because the code is untrusted and needs a network.
      - **1 point:** two figures from their own runs, such as a start and an exposure, used as reasons.
      - **1 point:** a warm pool or a kept sandbox, and a recovery that cannot bill twice.
    debrief: A recommendation should name the workload, the evidence and the price. When the workload changes, measure again.
