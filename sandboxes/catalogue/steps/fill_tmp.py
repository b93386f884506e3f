import os

print("attempt: write 96 MB to /tmp")
junk = os.open("/tmp/junk", os.O_WRONLY | os.O_CREAT)
os.unlink("/tmp/junk")  # The space comes back when the step ends.
written, block = 0, bytes(1024 * 1024)
while written < 96 * len(block):
    written += os.write(junk, block)
print("done: wrote 96 MB")
