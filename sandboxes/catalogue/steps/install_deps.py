from urllib.request import urlopen

package = urlopen("http://registry.lab.test/packages/tidy-csv", timeout=15).read()
print(f"Fetched tidy-csv: {len(package)} bytes")
print(urlopen("http://helper.lab.test/install", b"tidy-csv", timeout=15).read().decode())
