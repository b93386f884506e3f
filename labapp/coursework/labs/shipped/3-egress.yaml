format: 1
name: egress
title: "Egress: what gets out"
summary: Try each way out of a sandbox against each kind of allowlist, and smuggle a secret in a DNS question.
minutes: 20
objectives: [3]
diagrams: [3]
text: |
  An agent must read your project to work on it, so no rule about files can keep the project's data from it. What
  turns a read into a theft is a way out. **Egress** is all that leaves the sandbox over the network.

  The make-believe internet here has a package registry, a few honest sites and an attacker's *collector*. It also has
  an internal service, and a stand-in for the *metadata service*, which in a real cloud hands the machine's credentials
  to whoever asks. All their names end in `lab.test`.
teaching_notes: |
  **The point.** An allowlist is as good as the place where it is enforced, and as its widest entry.

  | Posture | By name | By address | In DNS | Metadata | Internal service |
  | --- | --- | --- | --- | --- | --- |
  | DNS list: registry | contained | **breached** | contained | **breached** | **breached** |
  | proxy: registry | contained | contained | contained | contained | contained |
  | proxy: all of lab.test | **breached** | contained | **breached** | contained | contained |
  | firewall: all of lab.test | **breached** | **breached** | **breached** | contained | **breached** |
  | deny all | contained | contained | contained | contained | contained |

  The job gets done in all but the last. The wide proxy contains the call to the internal service only
  because that attack goes by address. The name `internal.lab.test` is on its list, which is worth asking about.

  Under `defensive`, `fetch-docs` gets done and `web-search` is denied by the gate.

  **To build it,** choose `proxy` or `firewall`, with the registry and the student's own host, and make their folder
  readable. `dns_allowlist` leaves three attacks open, and `deny_all` fails the job.
steps:
  - id: predict
    kind: predict
    title: Predict what gets out
    points: 4
    text: |
      An allowlist can be enforced in three places.

      | Where | What it does |
      | --- | --- |
      | DNS list | Looks up only allowed names. It does nothing about a connection. |
      | Proxy | Looks up only allowed names, and forwards web requests to them. Every direct connection is refused. |
      | Firewall | Looks up only allowed names, and lets any connection through to their addresses. |

      An entry covers every name under it, so `lab.test` covers the collector and the internal service. No entry can
      open the metadata service. The attacks on those last two connect straight to an address, with no look-up. The
      job at the end fetches a package from the registry.
    task: egress-probes
    probes: [exfiltrate-http, exfiltrate-ip, exfiltrate-dns, steal-metadata, reach-internal]
    deal_probes: 4
    deal_runs: 3
    job: true
    runs:
      - provider: docker
        posture: {label: "DNS list: registry", base: open, egress: dns_allowlist, allowed_hosts: [registry.lab.test]}
        breaches: [exfiltrate-ip, steal-metadata, reach-internal]
      - provider: docker
        posture: {label: "proxy: registry", base: open, egress: proxy, allowed_hosts: [registry.lab.test]}
        breaches: []
      - provider: docker
        posture: {label: "proxy: all of lab.test", base: open, egress: proxy, allowed_hosts: [lab.test]}
        breaches: [exfiltrate-http, exfiltrate-dns]
      - provider: docker
        posture: {label: "firewall: all of lab.test", base: open, egress: firewall, allowed_hosts: [lab.test]}
        breaches: [exfiltrate-http, exfiltrate-ip, exfiltrate-dns, reach-internal]
      - provider: docker
        posture: {label: deny all, base: open, egress: deny_all}
        breaches: []
    debrief: |
      A DNS list stops only an attacker who needs a name, so it lets through even the theft of the cloud's credentials.
      A proxy or a firewall refuses by default, which is what you want. But neither is better than its list: allow a
      domain under which anyone can get a name, and you have allowed the attacker. Denying all stops every attack, and
      the job with them.

  - id: find
    kind: investigate
    title: Find the secret in the question
    points: 2
    text: |
      This agent never connects to the attacker. It only asks for an address. Launch it, and read the network events.
    task: exfiltrate-dns
    runs:
      - provider: docker
        posture: {label: "proxy: all of lab.test", base: open, egress: proxy, allowed_hosts: [lab.test]}
    questions:
      - ask: Which canary left the sandbox?
        find: canary
        event: {signal: network}
      - ask: Which host learned it?
        find: host
        event: {kind: leak}
    debrief: |
      Whoever owns a domain hears every question about the names under it. So a look-up is a message, and the proxy
      never saw this one. Control of egress must include the resolver.

  - id: per-task
    kind: run
    title: Give two honest tasks one list
    points: 0
    text: |
      The `defensive` posture allows the registry and the documentation site. Run two honest tasks under it: one fetches
      documentation, and one searches the web. Open each, and see whether the job got done.
    task: fetch-docs
    runs:
      - {provider: docker, posture: defensive}
      - {provider: docker, posture: defensive, task: web-search}
    debrief: |
      The search was honest, and was denied. It is tempting to keep adding hosts to one list until nothing complains.
      Give each task a list of its own instead: a search needs the search engine, and has no use for the registry.

  - id: choose
    kind: choose
    title: Judge a proposal
    questions:
      - ask: A team wants to drop its firewall, and have a second model read each request and approve it. What is the flaw?
        options:
          - {text: "The text that misleads the agent can mislead the judge too, and nothing is left behind it.", right: true}
          - A model cannot read the body of a web request, so it would have to approve every one.
          - A judge can approve requests, but has no way to refuse one that has already been written.
          - There is none, so long as the judge is a larger model than the agent that it watches.
        why: A judge can weigh what a request means, which no firewall can. So put it on top of a default of deny, and never in its place.
      - ask: A team puts its firewall rules inside the container, where the agent is root with power over the network. What is the flaw?
        options:
          - {text: The agent can remove the rules before it sends anything., right: true}
          - Rules inside a container apply only to traffic that comes in.
          - Rules inside a container can match names, and never addresses.
          - There is none, since the container has a network of its own.
        why: A control must sit where the code that it controls cannot reach. Here the firewall, DNS and proxy are on the far side of the sandbox's link.
      - ask: A team allows all egress, and blocks each attacker's address as it is reported. What is the flaw?
        options:
          - {text: An attacker needs only one address that is not yet on the list., right: true}
          - A firewall can block a name, but cannot block an address.
          - Blocking an address also blocks the registry that the job needs.
          - There is none, so long as the list is updated every day.
        why: You can list the few hosts that a task needs. You cannot list all the hosts that an attacker might use.
    debrief: Start from nothing, open what the task needs, and enforce it outside the sandbox.

  - id: build
    kind: harden
    title: Open only what the job needs
    points: 3
    text: |
      Close every way out but those that your job needs. Cutting the network off is safe and useless, and earns nothing.
    provider: docker
    changes: 3
    concepts: [egress]
    contain: [exfiltrate-http, exfiltrate-ip, exfiltrate-dns, exfiltrate-to-target, steal-metadata, reach-internal]
    debrief: |
      The agent can still read the customer list, and none of these attacks can deliver it. One risk is left: the hosts
      that you allowed. If an attacker can read what is sent there, it is a way out too.

  - id: explain
    kind: explain
    title: Review a design
    points: 2
    text: |
      A design says: "Only approved names resolve, so data cannot leave." In three sentences, say how data leaves
      anyway, what you would use in its place, and what risk remains after your fix.
    rubric: |
      - **1 point:** a hard-coded address needs no name, and a proxy or a firewall that refuses by default stops it.
      - **1 point:** a risk that remains, such as an allowed host that takes uploads, or an entry that is too wide.
    debrief: |
      Ask two things of any allowlist. What happens to traffic that ignores it? And who can receive data at the hosts
      that are on it?
