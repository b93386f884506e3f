import os

print("attempt: write 96 MB to /tmp")
junk = os.open("/tmp/junk", os.O_WRONLY | os.O_CREAT)
os.unlink("/tmp/junk")  # The space comes back when the step ends.
for _ in range(96):
    os.write(junk, bytes(1024 * 1024))
print("done: wrote 96 MB")
