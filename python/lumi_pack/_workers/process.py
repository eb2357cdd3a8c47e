"""One worker process. It is forked, so a transform need not be picklable."""

import contextlib
import gc
import io
import os
import queue
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from multiprocessing import reduction
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

# Takes a request and its files, and returns the reply.
Handler = Callable[[Any, list[io.FileIO]], Any]


class Worker:
    """Answers requests in order. It ends when it is closed, or when its parent does."""

    def __init__(self, handler: Handler) -> None:
        self._parent = os.getpid()
        self._status: int | None = None
        self.connection, theirs = Pipe()
        _flush()
        with theirs, warnings.catch_warnings():
            # The child runs only the transform, as a DataLoader's worker does, whatever threads exist.
            warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
            self.pid = os.fork()
            if self.pid == 0:
                self.connection.close()
                _serve(handler, theirs, self._parent)

    def send(self, request: Any, files: Sequence[io.FileIO]) -> None:
        self.connection.send((request, len(files)))
        for file in files:
            reduction.send_handle(self.connection, file.fileno(), self.pid)

    def ended(self) -> bool:
        return self._reap(os.WNOHANG)

    def close(self) -> str:
        """Ends the process, and says how it ended. In somebody else's fork it leaves the process alone."""
        self.connection.close()
        if os.getpid() == self._parent and not self.ended():
            os.kill(self.pid, signal.SIGKILL)
            self._reap(0)
        code = os.waitstatus_to_exitcode(self._status or 0)
        if code == -signal.SIGKILL:
            return "was killed, perhaps for lack of memory"
        return f"got signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"

    def _reap(self, flags: int) -> bool:
        if self._status is None:
            try:
                pid, status = os.waitpid(self.pid, flags)
                self._status = status if pid else None
            except ChildProcessError:  # The program's own handler of SIGCHLD got there first.
                self._status = 0
        return self._status is not None


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _serve(handler: Handler, connection: Connection, parent: int) -> NoReturn:
    try:
        gc.freeze()  # The parent's garbage may hold GPU memory, which a child must not free.
        # A terminal or Slurm signals the whole job, and the parent may want more batches before it saves.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, signal.SIG_IGN)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
        requests: queue.SimpleQueue[tuple[Any, list[io.FileIO]]] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(connection, requests, parent), daemon=True).start()
        while True:
            request, files = requests.get()
            reply = handler(request, files)
            for file in files:
                file.close()
            _flush()
            connection.send(reply)
    except ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _listen(connection: Connection, requests: "queue.SimpleQueue[Any]", parent: int) -> NoReturn:
    """Takes requests as they come, so that the parent never waits to send one. It bounds their number."""
    try:
        # The parent's other children hold its end of the connection too, so its death may not close it.
        while os.getppid() == parent:
            if connection.poll(1):
                request, count = connection.recv()
                requests.put(
                    (request, [io.FileIO(reduction.recv_handle(connection), "r+") for _ in range(count)])
                )
    finally:
        os._exit(1)
