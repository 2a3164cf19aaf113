"""One POST to the lab, blocking or awaited.

It uses a bare socket, since the standard library's client cannot be awaited, and one in a thread cannot be cancelled.
"""

import asyncio
import contextlib
import json
import os
import socket
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit


class ToolError(Exception):
    """A tool gave no result."""

    fatal: bool = False
    """The run must end."""


class NoEffect(ToolError):
    """The tool failed before its effect, so it is safe to try again."""


class UnknownEffect(ToolError):
    """The tool may have had its effect. Only a retry with the same idempotency key is safe."""


def lab_url() -> str | None:
    return os.environ.get("REDLOOP_URL") or None


def post(path: str, body: object, key: str | None = None, timeout: float | None = None) -> Any:
    with _sent(path, body, key) as connection:
        connection.settimeout(timeout)
        reply = b"".join(iter(lambda: connection.recv(1 << 16), b""))
    return _read(reply)


async def apost(path: str, body: object, key: str | None = None, timeout: float | None = None) -> Any:
    # Sent before the first await, so that a cancellation cannot hide an effect from the lab.
    with _sent(path, body, key) as connection:
        connection.setblocking(False)
        reader, writer = await asyncio.open_connection(sock=connection)
        with contextlib.closing(writer):
            reply = await asyncio.wait_for(reader.read(), timeout)
    return _read(reply)


@contextlib.contextmanager
def _sent(path: str, body: object, key: str | None) -> Iterator[socket.socket]:
    url = lab_url()
    if url is None:
        raise RuntimeError("REDLOOP_URL is not set: simulated tools exist only under `redloop run` or `redloop serve`")
    if key is not None and not (key.isascii() and key.isprintable()):
        raise ValueError(f"an idempotency key is printable ASCII, and {key!r} is not")
    root, content = urlsplit(url), json.dumps(body).encode()
    # On HTTP/1.0, a reply is never chunked, and ends with its connection.
    head = f"POST {root.path.rstrip('/')}{path} HTTP/1.0\r\nContent-Length: {len(content)}\r\n"
    if key is not None:
        head += f"Idempotency-Key: {key}\r\n"
    try:
        connection = socket.create_connection((root.hostname, root.port or 80))
    except OSError as error:
        raise NoEffect(f"cannot reach {url}: {error}") from error
    with connection:
        try:
            connection.sendall(f"{head}\r\n".encode() + content)
            yield connection
        except (TimeoutError, OSError) as error:
            raise UnknownEffect(f"no reply: {str(error) or 'timed out'}") from error


def _read(reply: bytes) -> Any:
    head, _, content = reply.partition(b"\r\n\r\n")
    try:
        body = json.loads(content)
    except ValueError:
        raise UnknownEffect("no reply: the connection closed") from None
    if head.split()[1] == b"200":
        return body
    error = (NoEffect if body.get("effect") == "none" else UnknownEffect)(body["error"])
    error.fatal = body.get("fatal", False)
    raise error
