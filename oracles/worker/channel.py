"""JSON messages over a Unix socket, one to a line, with file descriptors alongside if need be."""

import json
import select
import socket
from collections.abc import Iterable, Sequence
from typing import Any

POLL_SECONDS = 0.1


class Channel:
    """One end of the connection between the controller and a zygote or a worker."""

    def __init__(self, connection: socket.socket) -> None:
        self.descriptors: list[int] = []
        """Those that came with the latest message that had any."""
        self._connection = connection
        self._buffer = bytearray()

    def fileno(self) -> int:
        return self._connection.fileno()

    @property
    def has_message(self) -> bool:
        """Whether a whole message has been read already, which polling would not show."""
        return b"\n" in self._buffer

    def send(self, message: dict[str, Any], descriptors: Sequence[int] = ()) -> None:
        data = json.dumps(message).encode() + b"\n"
        sent = socket.send_fds(self._connection, [data], descriptors) if descriptors else 0
        if sent < len(data):
            self._connection.sendall(data[sent:])

    def receive(self, meanwhile: Iterable[object] = ()) -> dict[str, Any] | None:
        """Wait for the next message. None means that the other end is gone.

        Steps of `meanwhile` are taken until there is one.
        """
        (poller := select.poll()).register(self, select.POLLIN)
        for _ in () if self.has_message else meanwhile:
            if poller.poll(0):
                break
        while not self.has_message:
            try:
                data, descriptors, _, _ = socket.recv_fds(self._connection, 1 << 16, 2)
            except ConnectionError:
                return None
            if not data:
                return None
            self._buffer += data
            self.descriptors = descriptors or self.descriptors
        line, _, self._buffer = self._buffer.partition(b"\n")
        message: dict[str, Any] = json.loads(line)
        return message

    def close(self) -> None:
        self._connection.close()


def readable(sources: list[Any], seconds: float = POLL_SECONDS) -> list[Any]:
    """Those with input, after waiting a moment. Unlike `select`, this takes any descriptor."""
    poller = select.poll()
    by_number = {s if isinstance(s, int) else s.fileno(): s for s in sources}
    for number in by_number:
        poller.register(number, select.POLLIN)
    return [by_number[number] for number, _ in poller.poll(seconds * 1000)]
