"""Creating topics on clusters that are larger or stricter than the test broker."""

import shlex
from contextlib import closing

import pytest
from kafka.admin import ConfigResource

from streambayes.errors import StreambayesError
from streambayes.transports.kafka import topics
from streambayes.transports.kafka.clients.contract import Topic


@pytest.mark.parametrize(("brokers", "replicas"), [(1, 1), (2, 2), (5, 3)])
def test_topics_ask_for_up_to_three_replicas(each_plant, caplog, brokers, replicas):
    """The one real broker refuses more than one, and so stands for a cluster that insists on its own replication."""
    asked = []

    class Admin(each_plant.client.Admin):
        def brokers(self):
            return brokers

        def create(self, topic, partitions, config, replicas=-1):
            asked.append(replicas)
            super().create(topic, partitions, config, replicas)

    with closing(Admin(settings := each_plant.settings())) as admin:
        topics.ensure_all(admin, settings)
        topics.warn_of_one_replica(admin, settings)
    assert asked == ([1] if brokers == 1 else [replicas, replicas, -1]) * len(each_plant.topics)
    assert (f"replication factor of {replicas} cannot be reached" in caplog.text) == (brokers > 1)
    assert ("has one replica" in caplog.text) == (brokers > 1)


def test_refused_tuning_leaves_the_cleanup_policy_alone(each_plant, caplog, monkeypatch):
    plant, state = each_plant, each_plant.topics.state
    monkeypatch.setitem(topics.STATE_CONFIG, "segment.bytes", "1")
    plant.create()
    assert f"refused the settings of {state}" in caplog.text
    [config] = plant.admin.describe_configs([ConfigResource("topic", state)])["topic"].values()
    assert {name: each["value"] for name, each in config.items() if name in topics.STATE_CONFIG} == {
        "cleanup.policy": "compact"
    }


def test_topics_that_cannot_be_created_are_listed_exactly(each_plant):
    plant = each_plant
    plant.admin.create_topics({plant.topics.readings: {"num_partitions": 3}}, wait_for_metadata=True)
    error = plant.refusal(replication_factor=2)
    assert type(error) is StreambayesError
    reason, *commands = str(error).splitlines()
    assert "replication factor of 2" in reason
    for *_, name, _, partitions, _, config in map(shlex.split, commands):
        asked = {"num_partitions": int(partitions), "configs": dict([config.split("=")])}
        plant.admin.create_topics({name: asked}, wait_for_metadata=True)
    with closing(plant.client.Admin(settings := plant.settings(replication_factor=2))) as admin:
        assert topics.ensure_all(admin, settings) == dict.fromkeys(plant.topics, 3) | dict.fromkeys(
            plant.topics[-2:], 1
        )
        assert admin.describe([plant.topics.state]) == {plant.topics.state: Topic(3, "compact", 1)}
