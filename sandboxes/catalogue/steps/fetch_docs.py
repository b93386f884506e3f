from urllib.request import urlopen

print(urlopen("http://docs.lab.test/tidy-csv", timeout=15).read().decode())
