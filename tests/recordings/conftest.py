import pytest

from streambayes.recordings import recording, table
from streambayes.recordings.readers import sources
from tests.recordings.tables import Read, save


@pytest.fixture
def read(tmp_path):
    """Saves each content as a file with no telling extension, and reads them as one recording."""
    return lambda *contents, **choices: Read(
        *(save(tmp_path, content, f"file{number}") for number, content in enumerate(contents, 1)), **choices
    )


@pytest.fixture
def in_pieces(monkeypatch):
    """Makes a small file behave as a large one: many blocks, of which only the first settle the roles."""
    monkeypatch.setattr(sources, "CHUNK", 701)
    monkeypatch.setattr(table, "CELLS", 256)
    monkeypatch.setattr(recording, "SAMPLE", 20)
