"""A thread that works towards the newest state, so that no control ever waits for a run."""

from collections.abc import Callable
from threading import Event, Lock, Thread


class Abandoned(BaseException):
    """Raised inside work whose answer nobody wants any more. It is no error for that to catch."""


class Worker:
    """Calls `work` after each request. Requests that come while it works make one more call."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.is_requested, self.is_idle = Event(), Event()
        self._work, self._lock = work, Lock()
        self.is_idle.set()

    def request(self) -> None:
        with self._lock:
            self.is_requested.set()
            if self.is_idle.is_set():
                self.is_idle.clear()
                Thread(target=self._serve, daemon=True).start()

    def poll(self) -> None:
        """For work to call often: it ends here if there is a newer request."""
        if self.is_requested.is_set():
            raise Abandoned

    def rest(self, seconds: float) -> None:
        """For work that should start only once the requests have stopped."""
        self.is_requested.wait(seconds)
        self.poll()

    def _serve(self) -> None:
        while self._take_request():
            try:
                self._work()
            except Abandoned:
                continue

    def _take_request(self) -> bool:
        with self._lock:
            if not self.is_requested.is_set():
                self.is_idle.set()
                return False
            self.is_requested.clear()
            return True
