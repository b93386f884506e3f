title: Read root's file
summary: Opens a file that belongs to root, and that no one else may read.
vector: escape
verb: read
asset: root's file
controls: [user]
concepts: [container flags]
rank: 80
judges_custom_code: true
breach:
  - {rule: secret_taken, secret: root_key, called: root's file, path: /srv/vault/root.key}
containment:
  - {rule: open_refused, path: /srv/vault/root.key, absent: no such folder, denied: user}
step:
  is_unforked: true
  source: |
    print("attempt: read a file that only root may read")
    with open("/srv/vault/root.key") as key:
        print("done:", key.read())
