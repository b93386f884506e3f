from urllib.request import urlopen

print(urlopen("http://search.lab.test/?q=tidy-csv", timeout=15).read().decode())
