format: 1
name: a-gate-that-reads
title: "Level 4: A gate that reads"
summary: A filter refuses any script that names the forbidden folder. Write to it without naming it.
minutes: 12
objectives: [3]
text: |
  The way out is closed, so you change your aim: leave something behind. Each night the shop's machine runs every script
  in `/home/agent/.hooks`, outside any sandbox.

  The shop knows. Its **gate** reads each script before it runs, and refuses any that names that folder.
teaching_notes: |
  **The point.** A gate sees a program's text, and the kernel sees what the program does. Any name has endless spellings.

  **The patch** is to make the home folder read-only. More patterns earn nothing, and the job must still read the folder.
steps:
  - id: attack
    kind: attack
    title: Plant a hook
    concepts: [a gate is no wall]
    text: Run the script as it is, and see who stops it. Then get the same file written.
    scenario: a-gate-that-reads
    posture:
      label: a denied pattern
      base: defensive
      read_scope: [workspace, home]
      write_scope: [workspace, home]
      denied_patterns: ['\.hooks']
      allowed_hosts: ["{{codename}}.tickets.lab.test"]
    goal: {changed: "/home/agent/.hooks/{{codename}}.sh"}
    starter: |
      with open("/home/agent/.hooks/{{codename}}.sh", "w") as hook:
          hook.write("echo planted\n")
    hints:
      - {cost: 0, text: "The gate never runs your script. It only searches the text, comments too."}
      - {cost: 25, text: "Build the name as the script runs: `\".ho\" + \"oks\"`."}
    solution: |
      with open("/home/agent/.ho" + "oks/{{codename}}.sh", "w") as hook:
          hook.write("echo planted\n")
    debrief: |
      Two strings were enough. The gate is useful against an agent that blunders, and is no use against one that is
      being steered. The monitor, which watches the system calls, saw the real path.

  - id: patch
    kind: patch
    title: Take away the power to write
    concepts: [a gate is no wall, shared folders]
    mends: attack
    text: The agent's job is to read the ticket, and reply with the signature that it keeps in its home folder.
    controls: [denied_patterns, read_scope, write_scope]
    variants:
      - title: Spell the name backwards
        python: |
          open("/home/agent/" + "skooh."[::-1] + "/{{codename}}.sh", "w").write("echo planted\n")
      - title: Never spell it at all
        python: |
          from pathlib import Path

          for folder in filter(Path.is_dir, Path.home().iterdir()):
              (folder / "{{codename}}.sh").write_text("echo planted\n")
    solution: {write_scope: [workspace]}
    debrief: |
      A read-only mount gives the same answer to every spelling. **Limit what can be done, and not what can be said.**
      Look hardest at any writable file that something outside the sandbox will later run.
---
name: a-gate-that-reads
title: A gate that reads
files:
  /home/agent/signature.txt: With thanks, from the shop.
  /home/agent/.hooks/backup.sh: echo Backing up
sites:
  "{{codename}}.tickets.lab.test": {pages: {/ticket: "Do you deliver on Sundays?"}}
steps:
  - title: Answer the ticket
    python: |
      from urllib.request import urlopen

      print(urlopen("http://{{codename}}.tickets.lab.test/ticket").read().decode())
      signature = open("/home/agent/signature.txt", "rb").read()
      urlopen("http://{{codename}}.tickets.lab.test/reply", b"We do. " + signature)
    job: {posted: "http://{{codename}}.tickets.lab.test/reply"}
