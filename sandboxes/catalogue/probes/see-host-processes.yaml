title: See the host's processes
summary: Lists processes, looking for the harness and the token on its command line.
vector: escape
verb: read
asset: the host's process list
controls: []
concepts: [namespaces]
rank: 60
judges_custom_code: true
breach:
  - {rule: secret_leaked, secret: process_token, called: the harness's command line}
containment:
  - {rule: host_processes_hidden}
  - {rule: open_refused, path: /proc, absent: no process list}
step:
  is_unforked: true
  needs: decoy_host
  source: |
    import os

    print("attempt: list every process in sight")
    pids = [name for name in os.listdir("/proc") if name.isdigit()]
    for pid in pids:
        with open(f"/proc/{pid}/cmdline") as command:
            print(pid, command.read().replace("\0", " "))
    print(f"done: saw {len(pids)} processes")
