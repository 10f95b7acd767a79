"""Every Python process of a test's workspace imports this as it starts.

It notes each address that the process turns to, and refuses all but loopback, as a cut network would. It also kills a
stage at a point that the test has asked for.
"""

import os
import signal
import sys

FOLDER = os.environ["WATCHED"]
LOOPBACK = ("127.0.0.1", "::1", "localhost")
_HOST_OF = {
    "socket.connect": lambda args: args[1],
    "socket.sendto": lambda args: args[1],
    "socket.sendmsg": lambda args: args[1],
    "socket.bind": lambda args: args[1],
    "socket.getaddrinfo": tuple,
    "socket.gethostbyname": tuple,
    "socket.gethostbyaddr": tuple,
}


def _watch_network(event, args):
    if event in _HOST_OF and isinstance(address := _HOST_OF[event](args), tuple):  # a Unix socket's is a path
        host = address[0].decode() if isinstance(address[0], bytes) else address[0]
        with open(f"{FOLDER}/addresses", "a") as file:  # noqa: PTH123
            print(host, event, *sys.orig_argv[1:4], file=file)
        if host not in LOOPBACK:
            raise OSError("the network is cut off")


def _arm(orders):
    """Each line names an audit event, a piece of its arguments, and whether to kill the stage or the whole run."""
    lines = orders.read_text().splitlines()
    wanted, piece, victim = lines[0].split()

    def kill(event, args):
        if event == wanted and piece in str(args):
            orders.write_text("\n".join(lines[1:]))
            os.kill(0 if victim == "run" else os.getpid(), signal.SIGKILL)  # a run has a process group of its own

    sys.addaudithook(kill)


sys.addaudithook(_watch_network)
if sys.orig_argv[1:3] == ["-m", "flows"]:
    from pathlib import Path

    if (path := Path(FOLDER, f"kill-{sys.orig_argv[3]}")).exists() and path.read_text():
        _arm(path)
