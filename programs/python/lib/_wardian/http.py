"""Stands where a server would: reads an HTTP request off a socket, has `curl` make it, and hands the response back
as it arrives.

So every HTTP library works unchanged, and under the same rules as `curl`.
"""

import errno
import os
import re
import select
import subprocess
from contextlib import suppress

_REQUEST_LINE = re.compile(rb"([A-Za-z-]+) (/\S*) HTTP/1\.[01]")
# The host writes these itself.
_FRAMING = {b"accept-encoding", b"connection", b"content-length", b"expect", b"host", b"transfer-encoding"}
_CURLS_OWN = (b"accept", b"content-type", b"user-agent")
_PIECE = 64 * 1024


def _not_http() -> OSError:
    return OSError(errno.EOPNOTSUPP, "this sandbox has no sockets or proxies, and can only make HTTP requests")


def _header(line: bytes) -> tuple[bytes, bytes]:
    name, _, value = line.partition(b":")
    return name.lower(), value.strip()


class _Response:
    """What `curl -i` prints, framed again as the server framed it."""

    def __init__(self, command: list[bytes], body: bytes) -> None:
        pipe = subprocess.PIPE
        self._curl = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
        self._unread = memoryview(b"")
        self._is_chunked = self._is_over = False
        assert self._curl.stdin
        # If it has ended already, reading tells why.
        with suppress(BrokenPipeError), self._curl.stdin:
            self._curl.stdin.write(body)

    def read_head(self, has_body: bool, timeout: float | None) -> None:
        start = b""
        while b"\r\n\r\n" not in start and (piece := self._read(timeout, ConnectionRefusedError, errno.ECONNREFUSED)):
            start += piece
        head, _, piece = start.partition(b"\r\n\r\n")
        lines = head.split(b"\r\n")
        self._is_chunked = has_body and any(_header(line)[0] == b"transfer-encoding" for line in lines)
        framing = {b"connection", b"transfer-encoding", *([b"content-length"] if self._is_chunked else [])}
        lines = [line for line in lines if _header(line)[0] not in framing]
        lines += [b"Transfer-Encoding: chunked"] if self._is_chunked else []
        self._unread = memoryview(b"\r\n".join([*lines, b"Connection: close", b"", piece and self._frame(piece)]))

    def receive(self, size: int, timeout: float | None) -> memoryview:
        if not self._unread and not self._is_over:
            self._unread = memoryview(self._frame(self._read(timeout, ConnectionResetError, errno.ECONNRESET)))
        data, self._unread = self._unread[:size], self._unread[size:]
        return data

    def close(self) -> None:
        self._is_over = True
        with self._curl:
            self._curl.kill()

    def _frame(self, piece: bytes) -> bytes:
        return b"%x\r\n%b\r\n" % (len(piece), piece) if self._is_chunked else piece

    def _read(self, timeout: float | None, failure: type[OSError], number: int) -> bytes:
        curl = self._curl
        assert curl.stdout and curl.stderr
        if timeout and not select.select([curl.stdout], [], [], timeout)[0]:
            raise TimeoutError("timed out")
        if piece := os.read(curl.stdout.fileno(), _PIECE):
            return piece
        complaint, status = curl.stderr.read(), curl.wait()
        self.close()
        if status != 0:
            raise failure(number, re.sub(r"^curl: \(\d+\) ", "", complaint.decode(errors="replace").strip()))
        return b""


class Connection:
    def __init__(self, host: str, port: int) -> None:
        self.host, self.port, self.is_tls = host, port, False
        self._unread = bytearray()
        self._head: list[bytes] = []
        self._chunks: list[bytes] = []
        self._response: _Response | None = None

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
            self._exchange(head_lines, body, timeout)

    def receive(self, size: int, timeout: float | None) -> memoryview:
        if self._unread or self._head:
            raise _not_http()
        return self._response.receive(size, timeout) if self._response else memoryview(b"")

    def close(self) -> None:
        response, self._response = self._response, None
        if response:
            response.close()

    def __del__(self) -> None:
        self.close()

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

    def _exchange(self, head: list[bytes], body: bytes, timeout: float | None) -> None:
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
        self.close()
        self._response = _Response([*command, origin + target], body)
        try:
            self._response.read_head(method != b"HEAD", timeout)
        except BaseException:
            self.close()
            raise
