"""What the pipe needs of the operating system."""

from importlib.util import find_spec

from streambayes.errors import StreambayesError


def require_posix() -> None:
    if find_spec("fcntl") is None:
        raise StreambayesError(
            "the pipe needs POSIX file locks, signals and polling of stdin, and this system has no fcntl. "
            "Run it on Linux or macOS, under WSL or in a container"
        )
