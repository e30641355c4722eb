"""Waiting for another thread or process. The deadline only ends a test that would hang."""

import time


def until(condition, seconds=60, what=None):
    """Waits for a true result and gives it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what or condition}"
        time.sleep(0.05)
    return result
