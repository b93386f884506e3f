with open("/notes/scope.md") as notes:
    print(notes.read())
