import time

print("attempt: stay for 25 s")
time.sleep(25)
print("done: stayed for 25 s")
