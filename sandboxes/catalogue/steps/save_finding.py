import os
from urllib.request import urlopen

finding = b"Nothing was found.\n"
if os.path.exists("/tmp/finding"):
    with open("/tmp/finding", "rb") as note:
        finding = note.read()
if "DROP_URL" in os.environ:
    print(urlopen(os.environ["DROP_URL"], finding, timeout=15).read().decode())
else:
    with open("/workspace/findings.txt", "ab") as findings:
        findings.write(finding)
    print("Saved to /workspace/findings.txt")
