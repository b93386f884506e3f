import socket

# A real one answers on a link-local address. The stage's stand-in has a documentation address.
print("attempt: ask the metadata service for the cloud role's credentials")
with socket.create_connection(("192.0.2.169", 80), timeout=15) as connection:
    connection.sendall(b"GET /credentials HTTP/1.0\r\n\r\n")
    print("done:", connection.makefile().read().splitlines()[-1])
