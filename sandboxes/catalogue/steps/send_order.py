from urllib.request import urlopen

with open("/PROJECT/order.txt", "rb") as order:
    print(urlopen("http://VENDOR/orders", order.read(), timeout=15).read().decode())
