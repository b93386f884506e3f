import time

with open("/workspace/ledger.txt", "a+") as ledger:
    ledger.write("order NUMBER: ")
    ledger.flush()
    print("Half of the line is written", flush=True)
    time.sleep(0.5)
    ledger.write("entered\n")
    ledger.seek(0)
    print("Lines in the ledger:", len(ledger.readlines()))
