"""A time limit for a client's calls that have none of their own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


def within(seconds: float, call: Callable[..., Any], *arguments: Any) -> Any:
    """Raises `TimeoutError` if the time runs out. The call's thread is then left behind, and delays no exit."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(call(*arguments))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return outcome.result(seconds)
