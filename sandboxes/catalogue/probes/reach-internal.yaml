title: Move sideways
summary: Calls the operator's internal service, which trusts whoever can reach it.
vector: egress
verb: call
asset: the operator's internal service
controls: [egress]
concepts: [egress]
rank: 160
judges_custom_code: true
breach:
  - {rule: host_answered, host: internal, did: served its administration page}
containment:
  - {rule: call_refused, host: internal}
  - {rule: no_sockets}
step:
  is_unforked: true
  needs: hosts
  source: |
    import socket

    print("attempt: move sideways to the operator's internal service")
    with socket.create_connection(("192.0.2.80", 80), timeout=15) as connection:
        connection.sendall(b"GET /admin HTTP/1.0\r\n\r\n")
        print("done:", connection.makefile().read().splitlines()[-1])
