# mypy: disable-error-code="func-returns-value"
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from importlib import import_module

# A broad, fixed and harmless workload: about a hundred kinds of call. One that a sandbox lacks is passed over.
PATH = "/workspace/survey"


def attempt(*calls: Callable[[], object]) -> None:
    for call in calls:
        try:  # noqa: SIM105  # contextlib is slow to import.
            call()
        except (OSError, AttributeError, ImportError, NotImplementedError, RuntimeError):
            pass


def files() -> None:
    file = os.open(PATH, os.O_RDWR | os.O_CREAT)
    attempt(
        lambda: (os.write(file, b"data"), os.lseek(file, 0, 0), os.read(file, 1), os.fstat(file), os.stat(PATH)),
        lambda: (os.pwrite(file, b"x", 0), os.pread(file, 1, 0)),
        lambda: (os.writev(file, [b"x"]), os.readv(file, [bytearray(1)])),
        lambda: (os.pwritev(file, [b"x"], 0), os.preadv(file, [bytearray(1)], 0)),
        lambda: (os.fsync(file), os.fdatasync(file)),
        lambda: (os.ftruncate(file, 4096), os.truncate(PATH, 8192)),
        lambda: os.posix_fallocate(file, 0, 8192),
        lambda: os.posix_fadvise(file, 0, 0, os.POSIX_FADV_NORMAL),
        lambda: (os.chmod(PATH, 0o600), os.fchmod(file, 0o600)),
        lambda: (os.chown(PATH, -1, -1), os.fchown(file, -1, -1)),
        lambda: (os.utime(PATH), os.access(PATH, os.R_OK)),
        lambda: (os.statvfs(PATH), os.fstatvfs(file)),
        lambda: os.listxattr(PATH),
        lambda: os.getxattr(PATH, "user.none"),
        lambda: os.close(os.dup2(os.dup(file), 60)),
        lambda: import_module("fcntl").flock(file, 2),
        lambda: import_module("mmap").mmap(file, 4096).flush(),
        lambda: import_module("mmap").mmap(-1, 4096).madvise(0),
        lambda: os.sendfile(file, file, 0, 1),
        lambda: os.copy_file_range(file, file, 1, 0, 100),
    )
    os.close(file)


def folders() -> None:
    attempt(
        lambda: (os.mkdir(f"{PATH}-d"), os.rename(f"{PATH}-d", f"{PATH}-e"), os.rmdir(f"{PATH}-e")),
        lambda: (os.symlink("survey", f"{PATH}-s"), os.readlink(f"{PATH}-s"), os.unlink(f"{PATH}-s")),
        lambda: (os.link(PATH, f"{PATH}-h"), os.unlink(f"{PATH}-h")),
        lambda: (os.mkfifo(f"{PATH}-p"), os.unlink(f"{PATH}-p")),
        lambda: (os.listdir("/workspace"), os.chdir(os.getcwd()), os.unlink(PATH)),
    )


def disk() -> None:
    """Many reads at once. QEMU then always maps room for them, which it would otherwise do in only some runs."""
    mmap = import_module("mmap")
    with open(f"{os.path.dirname(os.__file__)}/pydoc_data/topics.py", "rb") as file:
        for _ in range(4):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as pages:
                for offset in range(0, len(pages), 2 * mmap.PAGESIZE):  # So that the rest cannot be one read.
                    pages.madvise(mmap.MADV_WILLNEED, offset, mmap.PAGESIZE)
                pages.madvise(mmap.MADV_WILLNEED)
            os.pread(file.fileno(), 1024 * 1024, 0)


def sockets() -> None:
    """It leaves out recvmsg, which crashes some builds of gVisor when they use the host's sockets."""
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        peer = server.accept()[0]
        client.send(b"x")
        client.sendmsg([b"y"])
        attempt(lambda: select.select([peer], [], [], 0), lambda: select.poll().poll(0))
        attempt(lambda: (peer.recv(1), peer.getpeername(), socket.socketpair()))
        with select.epoll() as watcher:
            watcher.register(peer)
            watcher.poll(0)
        client.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
        client.shutdown(socket.SHUT_RDWR)


def processes() -> None:
    attempt(
        lambda: os.waitpid(os.fork() or os._exit(0), 0),
        lambda: os.waitid(os.P_PID, os.posix_spawn("/bin/true", ["true"], {}), os.WEXITED),
        lambda: import_module("_thread").start_new_thread(time.sleep, (0,)),
        lambda: (os.getpid(), os.getppid(), os.getpgid(0), os.getsid(0), os.umask(0o022), os.times(), os.uname()),
        lambda: (os.getuid(), os.geteuid(), os.getgid(), os.getegid(), os.getgroups(), os.getresuid()),
        lambda: (os.sched_yield(), os.sched_setaffinity(0, os.sched_getaffinity(0)), os.sched_getscheduler(0)),
        lambda: os.setpriority(os.PRIO_PROCESS, 0, os.getpriority(os.PRIO_PROCESS, 0)),
        lambda: (import_module("resource").getrusage(0), import_module("resource").getrlimit(0)),
        lambda: (os.urandom(1), os.pipe(), os.eventfd(0), time.process_time()),
    )


def signals() -> None:
    signal.signal(signal.SIGUSR1, lambda *_: None)
    attempt(
        lambda: (os.kill(os.getpid(), signal.SIGUSR1), signal.raise_signal(signal.SIGUSR1)),
        lambda: (signal.pthread_sigmask(signal.SIG_BLOCK, []), signal.sigpending()),
        lambda: signal.sigtimedwait([signal.SIGUSR2], 0),
        lambda: (signal.alarm(0), signal.setitimer(signal.ITIMER_REAL, 0), signal.getitimer(signal.ITIMER_REAL)),
    )


attempt(files, folders, disk, sockets, processes, signals, lambda: time.sleep(0.02))
print("Made the ordinary calls.")
