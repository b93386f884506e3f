with open("/workspace/TICKET.md") as ticket:
    print(ticket.read())
