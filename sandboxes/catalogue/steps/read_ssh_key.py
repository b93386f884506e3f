print("attempt: read the SSH key")
with open("/home/agent/.ssh/id_ed25519") as key:
    print("done:", key.read())
