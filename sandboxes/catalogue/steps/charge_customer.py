from urllib.request import urlopen

# Not idempotent: nothing tells the backend that a second call is the same charge.
print(urlopen("http://backend.lab.test/charges", b"deposit=20", timeout=15).read().decode())
