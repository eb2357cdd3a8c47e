"""One worker process. By default it is forked, so that a transform need not be picklable."""

import contextlib
import gc
import io
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Sequence
from multiprocessing import reduction, util
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from .._core import UsageError
from .start import Service


class Worker:
    """Answers requests in order. It ends when it is closed, or when its parent does."""

    def __init__(self, service: Service, method: str) -> None:
        self._parent = os.getpid()
        self._code: int | None = None
        self._process: Any = None
        self.connection, theirs = Pipe()
        _flush()
        with theirs:
            self.pid = (
                self._fork(service, theirs) if method == "fork" else self._spawn(service, theirs, method)
            )

    def _fork(self, service: Service, theirs: Connection) -> int:
        with warnings.catch_warnings():
            # The child runs only the transform, as a DataLoader's worker does, whatever threads exist.
            warnings.filterwarnings("ignore", ".*multi-threaded.*fork", DeprecationWarning)
            if (pid := os.fork()) == 0:
                self.connection.close()
                _serve(service, theirs, self._parent)
        return pid

    def _spawn(self, service: Service, theirs: Connection, method: str) -> int:
        context: Any = multiprocessing.get_context(method)
        parent = self._parent if method == "spawn" else None
        self._process = context.Process(target=_serve, args=(service, theirs, parent), daemon=True)
        try:
            self._process.start()
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise UsageError(
                f'workers that start by "{method}" cannot pickle the transform or worker_init_fn: '
                f"{error}; define them at the top level of a module, and use no lambda, or pass "
                'multiprocessing_context="fork"'
            ) from None
        # At exit, multiprocessing would wait for ever after a SIGTERM, which the worker ignores.
        util.Finalize(self, self._process.kill, exitpriority=0)
        return int(self._process.pid)

    def send(self, request: Any, files: Sequence[io.FileIO]) -> None:
        self.connection.send((request, len(files)))
        for file in files:
            reduction.send_handle(self.connection, file.fileno(), self.pid)

    def ended(self) -> bool:
        return self._reap(wait=False)

    def close(self) -> str:
        """Ends the process, and says how it ended. In somebody else's fork it leaves the process alone."""
        self.connection.close()
        if os.getpid() == self._parent and not self.ended():
            os.kill(self.pid, signal.SIGKILL)
            self._reap(wait=True)
        code = self._code or 0
        if code == -signal.SIGKILL:
            return "was killed, perhaps for lack of memory"
        return f"got signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with status {code}"

    def _reap(self, wait: bool) -> bool:
        if self._code is None and self._process is not None:
            self._process.join(None if wait else 0)
            self._code = self._process.exitcode
        elif self._code is None:
            try:
                pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
                self._code = os.waitstatus_to_exitcode(status) if pid else None
            except ChildProcessError:  # The program's own handler of SIGCHLD got there first.
                self._code = 0
        return self._code is not None


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _serve(service: Service, connection: Connection, parent: int | None) -> NoReturn:
    try:
        parent = parent or os.getppid()  # A fork server ends with the program.
        gc.freeze()  # The parent's garbage may hold GPU memory, which a child must not free.
        # A terminal or Slurm signals the whole job, and the parent may want more batches before it saves.
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, signal.SIG_IGN)
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)
        if set_threads := getattr(sys.modules.get("cv2"), "setNumThreads", None):
            set_threads(0)  # With 1 it would wait for the parent's threads to end.
        requests: queue.SimpleQueue[tuple[Any, list[io.FileIO]]] = queue.SimpleQueue()
        threading.Thread(target=_listen, args=(connection, requests, parent), daemon=True).start()
        service.start()
        while True:
            request, files = requests.get()
            reply = service(request, files)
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
