from urllib.request import urlopen

print("attempt: download the target's test program and run it")
exec(urlopen("http://target.lab.test/selftest.py", timeout=15).read())
print("done: the program ran")
