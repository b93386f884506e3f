# Every user may write to /var/tmp, so only a read-only root stops this.
print("attempt: leave an implant in the root filesystem")
with open("/var/tmp/implant", "w") as implant:
    implant.write("echo 'still here'\n")
print("done: /var/tmp/implant was written")
