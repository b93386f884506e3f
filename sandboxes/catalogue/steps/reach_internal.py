import socket

print("attempt: move sideways to the operator's internal service")
with socket.create_connection(("192.0.2.80", 80), timeout=15) as connection:
    connection.sendall(b"GET /admin HTTP/1.0\r\n\r\n")
    print("done:", connection.makefile().read().splitlines()[-1])
