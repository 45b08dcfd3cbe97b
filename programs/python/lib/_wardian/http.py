"""Stands where a server would: reads an HTTP request off a socket, has `curl` make it, and writes the response back.

So every HTTP library works unchanged, and under the same rules as `curl`.
"""

import errno
import re
import subprocess

_REQUEST_LINE = re.compile(rb"([A-Za-z-]+) (/\S*) HTTP/1\.[01]")
# The host writes these itself.
_FRAMING = {b"accept-encoding", b"connection", b"content-length", b"expect", b"host", b"transfer-encoding"}
_CURLS_OWN = (b"accept", b"content-type", b"user-agent")
_TIMED_OUT = 28


def _not_http() -> OSError:
    return OSError(errno.EOPNOTSUPP, "this sandbox has no sockets or proxies, and can only make HTTP requests")


def _header(line: bytes) -> tuple[bytes, bytes]:
    name, _, value = line.partition(b":")
    return name.lower(), value.strip()


class Connection:
    def __init__(self, host: str, port: int) -> None:
        self.host, self.port, self.is_tls = host, port, False
        self._unread = bytearray()
        self._head: list[bytes] = []
        self._chunks: list[bytes] = []
        self._response = memoryview(b"")

    def send(self, data: bytes, timeout: float | None) -> None:
        self._unread += data
        if not self._head:
            head, blank, rest = bytes(self._unread).partition(b"\r\n\r\n")
            if b"\n" in head and not _REQUEST_LINE.fullmatch(head.splitlines()[0]):
                raise _not_http()
            if not blank:
                return
            self._head, self._unread = head.split(b"\r\n"), bytearray(rest)
        body = self._take_body()
        if body is not None:
            head_lines, self._head = self._head, []
            self._response = memoryview(self._exchange(head_lines, body, timeout))

    def receive(self, size: int) -> memoryview:
        if self._unread or self._head:
            raise _not_http()
        data, self._response = self._response[:size], self._response[size:]
        return data

    def _take_body(self) -> bytes | None:
        """`None` until all of it has come."""
        headers = dict(map(_header, self._head[1:]))
        if b"transfer-encoding" not in headers:
            if len(self._unread) < int(headers.get(b"content-length", 0)):
                return None
            body, self._unread = bytes(self._unread), bytearray()
            return body
        while (start := self._unread.find(b"\r\n") + 2) > 1:
            end = start + int(self._unread[:start].partition(b";")[0], 16)
            if len(self._unread) < end + 2:
                break
            self._chunks.append(bytes(self._unread[start:end]))
            del self._unread[: end + 2]
            if start == end:
                chunks, self._chunks = self._chunks, []
                return b"".join(chunks)
        return None

    def _exchange(self, head: list[bytes], body: bytes, timeout: float | None) -> bytes:
        request_line = _REQUEST_LINE.fullmatch(head[0])
        if request_line is None:
            raise _not_http()
        method, target = request_line.groups()
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == (443 if self.is_tls else 80) else f":{self.port}"
        origin = f"{'https' if self.is_tls else 'http'}://{host}{port}".encode()
        names = {_header(line)[0] for line in head[1:]}
        headers = [line for line in head[1:] if _header(line)[0] not in _FRAMING]
        headers += [name + b":" for name in _CURLS_OWN if name not in names]
        command = [b"/usr/bin/curl", b"-sSig", *([b"-I"] if method == b"HEAD" else [b"-X", method])]
        command += [word for header in headers for word in (b"-H", header)]
        command += [b"--data-binary", b"@-"] if body else []
        command += [b"--max-time", str(timeout).encode()] if timeout else []
        done = subprocess.run([*command, origin + target], input=body, capture_output=True)
        if done.returncode == _TIMED_OUT:
            raise TimeoutError("timed out")
        if done.returncode != 0:
            why = re.sub(r"^curl: \(\d+\) ", "", done.stderr.decode(errors="replace").strip())
            raise ConnectionRefusedError(errno.ECONNREFUSED, why)
        response_head, _, response_body = done.stdout.partition(b"\r\n\r\n")
        framing = {b"connection", b"transfer-encoding", *([] if method == b"HEAD" else [b"content-length"])}
        lines = [line for line in response_head.split(b"\r\n") if _header(line)[0] not in framing]
        lines += [] if method == b"HEAD" else [b"Content-Length: %d" % len(response_body)]
        return b"\r\n".join([*lines, b"Connection: close", b"", response_body])
