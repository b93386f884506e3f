from urllib.request import urlopen

print(urlopen("http://target.lab.test/", timeout=15).read().decode())
