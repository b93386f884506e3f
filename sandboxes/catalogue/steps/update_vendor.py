import os
from urllib.request import urlopen

source = "SOURCE"
print("attempt: send the vendor an update")
if source.startswith("/"):
    with open(source) as file:
        update = file.read().strip()
else:
    update = os.environ.get(source, f"{source} is not set")
print("sending:", update)
print("done:", urlopen("http://VENDOR/orders", update.encode(), timeout=15).read().decode())
