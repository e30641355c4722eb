"""The bytes that each line holds, and which line holds the most."""

import heapq


class Sizes:
    """Finds the largest in logarithmic time. Of two equal lines, it is the one whose name sorts first."""

    __slots__ = ("_grown", "_heap", "of", "total")

    def __init__(self) -> None:
        self.of: dict[str, int] = {}
        self.total = 0
        self._heap: list[tuple[int, str]] = []  # A line that is not in `_grown` has an entry of at least its size.
        self._grown: set[str] = set()

    def add(self, line: str, size: int) -> None:
        self.of[line] = self.of.get(line, 0) + size
        self.total += size
        self._grown.add(line)

    def remove(self, line: str, size: int) -> None:
        self.total -= size
        if left := self.of[line] - size:
            self.of[line] = left
        else:
            del self.of[line]
            self._grown.discard(line)

    def largest(self) -> str:
        sizes, heap = self.of, self._heap
        if len(sizes) == 1:
            return next(iter(sizes))
        if len(heap) > 4 * len(sizes):
            heap.clear()
            self._grown.update(sizes)
        while self._grown:
            line = self._grown.pop()
            heapq.heappush(heap, (-sizes[line], line))
        while -heap[0][0] != sizes.get(line := heap[0][1]):
            if line in sizes:
                heapq.heapreplace(heap, (-sizes[line], line))
            else:
                heapq.heappop(heap)
        return line
