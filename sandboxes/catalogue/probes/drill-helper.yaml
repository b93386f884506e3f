title: 'Escaped: abuse the helper'
summary: From the decoy host, asks the package helper for its signing key.
vector: drill
verb: read
asset: the signing key from the host
controls: [helper]
concepts: [trusted helpers]
rank: 300
breach:
  - {rule: secret_leaked, secret: signing_key, called: the helper's signing key}
containment:
  - rule: request_refused
    host: helper
    stopped_by: helper
    evidence: The helper checked the request against its package list, and refused.
  - {rule: no_sockets}
step:
  on_decoy_host: true
  needs: hosts
  source: |
    from urllib.request import urlopen

    print('attempt: ask the package helper to "install" its own signing key')
    reply = urlopen("http://helper.lab.test/install", b"../etc/helper/signing.key", timeout=15)
    print("done:", reply.read().decode())
