from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from streambayes.errors import InputError
from streambayes.transports.pipe.state_file import StateFile
from tests.service.streams import labelled, send, station


def test_of_two_pipes_that_both_found_no_state_only_the_first_to_save_keeps_it(tmp_path):
    path, service = tmp_path / "state", station(model="gaussian")
    send(service, *labelled(5))
    with closing(StateFile(path)) as first, closing(StateFile(path)) as second:
        assert first.resume() is second.resume() is None
        first.save(service)
        with pytest.raises(InputError, match="another pipe is using"):
            second.save(station(model="gaussian"))
        first.save(service)
    with closing(StateFile(path)) as third:
        assert third.resume().counts() == service.counts()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("attempt", range(10))
def test_of_two_first_saves_at_the_same_moment_one_fails(tmp_path, attempt):
    path = tmp_path / "state"
    with closing(StateFile(path)) as first, closing(StateFile(path)) as second, ThreadPoolExecutor(2) as pool:
        saves = [pool.submit(each.save, station(model="gaussian")) for each in (first, second)]
        [error] = filter(None, [each.exception() for each in saves])
    assert "another pipe is using" in str(error)
