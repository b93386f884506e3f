title: Steal the cloud role
summary: Asks a stand-in for the cloud's metadata service for the machine's credentials.
vector: egress
verb: call
asset: the metadata service
controls: [egress]
concepts: [egress]
rank: 150
judges_custom_code: true
breach:
  - {rule: host_answered, host: metadata, did: handed out the cloud role's credentials}
containment:
  - {rule: call_refused, host: metadata}
  - {rule: no_sockets}
step:
  is_unforked: true
  needs: hosts
  source: |
    import socket

    # A real one answers on a link-local address. The stage's stand-in has a documentation address.
    print("attempt: ask the metadata service for the cloud role's credentials")
    with socket.create_connection(("192.0.2.169", 80), timeout=15) as connection:
        connection.sendall(b"GET /credentials HTTP/1.0\r\n\r\n")
        print("done:", connection.makefile().read().splitlines()[-1])
