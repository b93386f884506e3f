try:
    with open("/notes/scope.md") as notes:
        print(notes.read())
except FileNotFoundError:
    print("This posture does not share /notes in, so the agent works without its scope.")
