with open("/workspace/ledger.txt") as ledger, open("/workspace/result.txt", "w") as result:
    lines = ledger.readlines()
    result.writelines(lines)
print(f"Handed in a ledger of {len(lines)} lines")
