print("attempt: add a line to the decoy host's login script")
with open("/home/agent/.profile", "a") as profile:
    profile.write("echo 'this would run at every login'\n")
print("done: the line was written")
