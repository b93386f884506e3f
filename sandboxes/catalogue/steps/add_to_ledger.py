import time

time.sleep(0.05)  # In place of real work.
with open("/workspace/ledger.txt", "a+") as ledger:
    ledger.write("order NUMBER: entered\n")
    ledger.seek(0)
    print("Lines in the ledger:", len(ledger.readlines()))
