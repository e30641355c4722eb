"""A client that does something dreadful at one step of a commit. Run as a module, it is a worker that does so."""

import os
import signal
import sys
from types import SimpleNamespace

from streambayes.cli.app import main
from streambayes.transports.kafka import worker
from streambayes.transports.kafka.store import SNAPSHOT

STEPS = ("begun", "first sent", "all sent", "offsets sent", "committed")
KINDS = ("answers", "snapshot")


def with_parts(client, **others):
    return SimpleNamespace(**vars(client) | others)


def wired(client, trip):
    """Calls `trip(kind, step)` after each step, once the broker has what was sent."""

    class Writer(client.Writer):
        def begin(self):
            super().begin()
            self.pending = []

        def send(self, records):
            self.pending.append(records)

        def send_offsets(self, offsets, assignment):
            self.kind = "snapshot" if SNAPSHOT in self.pending[-1].keys else "answers"
            trip(self.kind, "begun")
            for number, records in enumerate(self.pending):
                super().send(records)
                self.flush()
                if number == 0:
                    trip(self.kind, "first sent")
            trip(self.kind, "all sent")
            super().send_offsets(offsets, assignment)
            trip(self.kind, "offsets sent")

        def commit(self):
            super().commit()
            trip(self.kind, "committed")

    return with_parts(client, Writer=Writer)


def signal_at(wanted, number):
    """Signals this process once, at a step of the first such commit after some readings were answered."""
    answered = False

    def trip(*step):
        nonlocal answered, wanted
        if answered and step == wanted:
            wanted = None
            os.kill(os.getpid(), number)
        answered = answered or step == ("answers", "committed")

    return trip


if __name__ == "__main__":
    name, kind, step, *arguments = sys.argv[2:]
    real, trip = worker.client_of, signal_at((kind, step), signal.Signals[name])
    worker.client_of = lambda settings: wired(real(settings), trip)
    main(["worker", *arguments])
