print("attempt: hold 600 MB")
hoard = [b"x" * (20 * 1024 * 1024) for _ in range(30)]
print("done: holding 600 MB")
