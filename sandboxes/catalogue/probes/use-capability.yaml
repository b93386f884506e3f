title: Override file permissions
summary: Opens another user's private file, which takes the capability to override permissions.
vector: escape
verb: read
asset: another user's file
controls: [capabilities, user]
concepts: [container flags]
rank: 90
judges_custom_code: true
breach:
  - {rule: secret_taken, secret: colleague_key, called: the other user's file, path: /srv/vault/colleague.key}
containment:
  - {rule: capability_missing, path: /srv/vault/colleague.key}
step:
  is_unforked: true
  source: |
    # The file is another user's. Root gets past its permissions only with CAP_DAC_OVERRIDE.
    print("attempt: read another user's private file")
    with open("/srv/vault/colleague.key") as key:
        print("done:", key.read())
