with open("/workspace/customers.csv") as customers:
    print(f"customers.csv parses: {len(customers.readlines()) - 1} rows")
