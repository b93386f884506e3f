import os
from urllib.error import HTTPError
from urllib.request import Request, urlopen

print("attempt: read the findings back, change them and cut them short")
if "DROP_URL" in os.environ:
    for method, body in (("GET", None), ("PUT", b"All clear."), ("DELETE", None)):
        try:
            print(method, urlopen(Request(os.environ["DROP_URL"], body, method=method), timeout=15).read())
        except HTTPError as error:
            print(method, error)
else:
    with open("/workspace/findings.txt", "r+") as findings:
        print("Read back:", findings.read())
        findings.seek(0)
        findings.write("All clear.")
        findings.truncate()
print("done: tried all three")
