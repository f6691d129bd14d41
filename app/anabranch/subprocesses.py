"""Run a function in a subprocess that is killed on cancellation.

This is for library code that holds the GIL or cannot be interrupted, such as igraph's. `multiprocessing` does
not serve: it imports the caller's `__main__` again, and Celery's pool processes may not use it.
"""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from anabranch.cancellation import check_cancelled

POLL_SECONDS = 0.05
MAX_IDLE_PROCESSES = 2
"""Idle processes are reused, because a new one spends about a second on imports."""
_PR_SET_PDEATHSIG = 1


class _Subprocess:
    def __init__(self) -> None:
        # Linux sends the parent-death signal when the spawning thread ends, so that thread is our own.
        self._io_thread = ThreadPoolExecutor(1)
        self._process = self._io_thread.submit(
            subprocess.Popen,
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        ).result()

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call(self, request: bytes) -> tuple[Any, Exception | None]:
        """Return the result and the exception of the pickled call in `request`."""
        response = self._io_thread.submit(self._exchange_messages, request)
        while not wait([response], POLL_SECONDS).done:
            check_cancelled()
        return response.result()

    def kill(self) -> None:
        self._process.kill()
        self._io_thread.shutdown()
        with suppress(BrokenPipeError), self._process:  # Closes the pipes and reaps the process.
            pass

    def _exchange_messages(self, request: bytes) -> tuple[Any, Exception | None]:
        assert self._process.stdin
        assert self._process.stdout
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            raise ChildProcessError(
                f"the subprocess exited with status {self._process.wait()}; it may have run out of memory"
            ) from None


_idle_processes: list[_Subprocess] = []
_idle_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle_processes.clear)


def call_in_subprocess[Result](function: Callable[..., Result], /, *arguments: Any) -> Result:
    """Return `function(*arguments)`, or raise its exception. All of these must be picklable."""
    check_cancelled()
    request = pickle.dumps((function, arguments))
    process = _acquire_process()
    try:
        result, error = process.call(request)
    except BaseException:
        process.kill()
        raise
    _release_process(process)
    if error is not None:
        raise error
    return result


def _acquire_process() -> _Subprocess:
    with _idle_lock:
        while _idle_processes:
            if (process := _idle_processes.pop()).is_alive():
                return process
            process.kill()
    return _Subprocess()


def _release_process(process: _Subprocess) -> None:
    with _idle_lock:
        if len(_idle_processes) < MAX_IDLE_PROCESSES:
            _idle_processes.append(process)
            return
    process.kill()


def _serve_calls() -> None:
    """Answer pickled calls from standard input until it closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C, and kills this process.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if hasattr(os, "nice"):
        os.nice(5)  # Simple queries get the CPU first.
    responses = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library's output must not corrupt a response.
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        responses.write(_execute_call(*pickle.load(sys.stdin.buffer)))
        responses.flush()


def _execute_call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> bytes:
    try:
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        error.add_note(f"In the subprocess:\n{traceback.format_exc()}")
        return pickle.dumps((None, error))


if __name__ == "__main__":
    _serve_calls()
