"""A single broker that is left at Kafka's default replication for transactions.

This file's name sorts first, so its broker has stopped before the shared one starts.
"""

import pytest

from tests.kafka.broker import HURRIED, Broker, NoBroker
from tests.kafka.conftest import unavailable
from tests.waiting import until

pytestmark = pytest.mark.xdist_group("bare broker")


@pytest.fixture(scope="module")
def broker():
    defaults = {"transaction.state.log.replication.factor": 3, "transaction.state.log.min.isr": 2}
    try:
        with Broker(properties=HURRIED | defaults) as started:
            yield started
    except NoBroker as error:
        unavailable(str(error))


def test_the_log_names_the_setting_that_keeps_transactions_from_being_granted(each_plant, caplog):
    each_plant.create()
    worker = each_plant.thread(timeout_seconds=2)
    until(lambda: "transaction.state.log.replication.factor" in caplog.text or worker.error)
    worker.stop()
