"""The how-tos that need a running worker."""

import re
import shlex

import pytest

from tests.kafka.broker import java
from tests.test_manual import HOW_TOS, blocks, run_commands
from tests.waiting import until

SHOWN = {
    "commissioning": r"Partitions 0, 1: The line is learning, and has had 4 readings and 4 labels",
    "lab-results": r"2,310 readings and 2 labels",
    "undo": r"Went back from revision(?s:.*)learns from the next label on",
    "challenger": r"has had 2,310 readings(?s:.*)Put winner\.model \(digest \w+, made [^)]+\) in the place",
    "backup": r"backup/mail\.model(?s:.*)Started the line from belt\.model",
    "audit": r'streambayes\.offset:0,(?s:.*)"command":"freeze"',
}


@pytest.mark.parametrize("page", SHOWN)
def test_a_how_to_runs(plant, page, tmp_path):
    consumer = tmp_path / "kafka-console-consumer.sh"
    consumer.write_text(f'#!/bin/sh\nexec {shlex.join(java("org.apache.kafka.tools.consumer.ConsoleConsumer"))} "$@"\n')
    consumer.chmod(0o755)
    commands = "".join(blocks(HOW_TOS / f"{page}.md", "sh")).replace("127.0.0.1:9092", plant.address)
    plant.given["client"] = "confluent"
    worker = plant.thread(partitions=2)
    until(lambda: worker.ready)
    shown = run_commands(commands.replace("streambayes.", f"{plant.given['name']}."), tmp_path, plant.environment())
    assert re.search(SHOWN[page], shown), shown
    assert plant.values(plant.topics.dead_letters) == []


def test_each_how_to_is_run_by_some_test():
    assert {page.stem for page in HOW_TOS.iterdir()} == {*SHOWN, "gateway", "changeover", "mqtt"}
