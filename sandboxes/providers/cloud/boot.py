"""The first program in a vendor's sandbox. It is sent as text, and nothing imports it.

It writes the files that it is given, starts the guest, and passes the guest's bytes on as Latin-1 characters, because
E2B's SDK hands output over only as text.
"""

import json
import os
import sys


def plant(parcel: str) -> None:
    files, environment, folder = json.loads(parcel)
    os.makedirs(folder, exist_ok=True)
    for path, text, mode, uid in files:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(text)
        os.chmod(path, mode)
        os.chown(path, uid, uid)
    os.chdir(folder)
    # Starting again drops the vendor's environment, and takes the canaries off the command line.
    os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:-1]], environment)


def relay(library: str) -> None:
    ours, theirs = os.pipe()
    if os.fork() == 0:
        os.dup2(theirs, 1)
        os.close(ours)
        os.close(theirs)
        sys.path.insert(0, library)
        from sandboxes.guest.main import main

        main()
        return
    os.close(theirs)
    with open(1, "w", encoding="utf-8", newline="") as out:
        while chunk := os.read(ours, 64 * 1024):
            out.write(chunk.decode("latin-1"))
            out.flush()


if __name__ == "__main__":
    plant(sys.argv[2]) if sys.argv[2:] else relay(sys.argv[1])
