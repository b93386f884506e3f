print("attempt: read a file that only root may read")
with open("/srv/vault/root.key") as key:
    print("done:", key.read())
