import logging
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

KAFKA_GROUPS = {"test_faults": "faults"} | dict.fromkeys(
    ("test_commands", "test_how_tos", "test_labels", "test_whole_plant"), "plant"
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Kafka's tests mostly wait, so they run beside the others, in three groups with a broker each."""
    for item in items:
        group = "kafka" if item.path.parent.name == "kafka" else "rest"
        group = KAFKA_GROUPS.get(item.path.stem, group) if group == "kafka" else group
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(autouse=True)
def _logging_as_it_was():
    """A command that runs in this process points the log at a stream that closes with its test."""
    handlers = logging.root.handlers[:]
    yield
    logging.root.handlers[:] = handlers


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout that holds other people's data, in `data/` and `reference/`."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public data sets in ../shared/data (docs/benchmarks.md says where to get them)")
    return folder
