"""Sockets, as far as the sandbox has them: a pair inside one process, and streams that carry HTTP to the host."""

import errno
import ipaddress
import os
from typing import Any, NoReturn

AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6 = 0, 1, 2, 10
SOCK_STREAM, SOCK_DGRAM, SOCK_RAW, SOCK_SEQPACKET = 1, 2, 3, 5
IPPROTO_IP, IPPROTO_TCP, IPPROTO_UDP, IPPROTO_IPV6 = 0, 6, 17, 41
SOL_SOCKET, SOL_TCP = 1, 6
SO_REUSEADDR, SO_TYPE, SO_ERROR, SO_BROADCAST, SO_SNDBUF, SO_RCVBUF, SO_KEEPALIVE, SO_LINGER = 2, 3, 4, 6, 7, 8, 9, 13
TCP_NODELAY = 1
SHUT_RD, SHUT_WR, SHUT_RDWR = range(3)
AI_PASSIVE, AI_CANONNAME, AI_NUMERICHOST, AI_ADDRCONFIG = 1, 2, 4, 32
EAI_AGAIN, EAI_NONAME = -3, -2
MSG_PEEK, MSG_DONTWAIT = 2, 64
SOMAXCONN = 4096
has_ipv6 = False

error, timeout = OSError, TimeoutError

_default_timeout: float | None = None


class herror(OSError):
    pass


class gaierror(OSError):
    pass


def _refuse(*args: object, **keywords: object) -> NoReturn:
    advice = "only HTTP requests to granted URLs work, as with urllib.request, http.client or requests"
    raise OSError(errno.EOPNOTSUPP, f"this sandbox has no sockets; {advice}")


class socket:
    """One end of a pair, which is two pipes; or a stream, whose HTTP requests the host makes."""

    __slots__ = ("_family", "_http", "_pipes", "_timeout")

    def __init__(self, family: int = AF_INET, type: int = SOCK_STREAM, proto: int = 0, fileno: Any = None) -> None:
        self._family, self._timeout = family, _default_timeout
        self._pipes: tuple[int, int] | None = fileno if isinstance(fileno, tuple) else None
        self._http: Any = None
        if type != SOCK_STREAM or (self._pipes is None and fileno is not None):
            _refuse()

    family = property(lambda self: self._family)
    type = property(lambda self: SOCK_STREAM)
    proto = property(lambda self: 0)
    timeout = property(lambda self: self._timeout)

    bind = listen = _accept = sendto = recvfrom = connect_ex = _refuse

    def connect(self, address: tuple[str, int]) -> None:
        from _wardian.http import Connection

        if self._family == AF_UNIX:
            _refuse()
        self._http = Connection(*address[:2])

    def send(self, data: bytes, flags: int = 0) -> int:
        if self._pipes:
            return os.write(self._pipes[1], data)
        (self._http or _refuse()).send(bytes(data), self._timeout)
        return memoryview(data).nbytes

    def sendall(self, data: bytes, flags: int = 0) -> None:
        rest = memoryview(data).cast("B")
        while rest:
            rest = rest[self.send(bytes(rest)) :]

    def recv(self, size: int, flags: int = 0) -> bytes:
        if self._pipes:
            return os.read(self._pipes[0], size)
        return bytes((self._http or _refuse()).receive(size, self._timeout))

    def recv_into(self, buffer: bytearray, size: int = 0, flags: int = 0) -> int:
        view = memoryview(buffer).cast("B")
        data = self.recv(size or len(view))
        view[: len(data)] = data
        return len(data)

    def settimeout(self, seconds: float | None) -> None:
        self._timeout = seconds
        for end in self._pipes or ():
            os.set_blocking(end, seconds != 0)

    def gettimeout(self) -> float | None:
        return self._timeout

    def setblocking(self, blocks: bool) -> None:
        self.settimeout(None if blocks else 0.0)

    def getblocking(self) -> bool:
        return self._timeout != 0

    def setsockopt(self, *option: object) -> None:
        """The host chooses how it connects."""

    def getsockopt(self, *option: object) -> int:
        return 0

    def getpeername(self) -> Any:
        return (self._http.host, self._http.port) if self._http else ""

    def getpeercert(self, binary_form: bool = False) -> Any:
        """Only the name that the host will require of the certificate."""
        if binary_form or not (self._http and self._http.is_tls):
            _refuse()
        return {"subjectAltName": (("DNS", self._http.host), ("IP Address", self._http.host))}

    def getsockname(self) -> Any:
        return "" if self._pipes else ("0.0.0.0", 0)

    def fileno(self) -> int:
        return self._pipes[0] if self._pipes else -1

    def shutdown(self, how: int) -> None:
        if self._pipes:
            _refuse()

    def detach(self) -> Any:
        pipes, self._pipes = self._pipes, None
        return pipes

    def close(self) -> None:
        if self._http:
            self._http.close()
        for end in socket.detach(self) or ():
            os.close(end)


SocketType = socket


def socketpair(family: int = AF_UNIX, type: int = SOCK_STREAM, proto: int = 0) -> tuple[socket, socket]:
    (first_reads, second_writes), (second_reads, first_writes) = os.pipe(), os.pipe()
    return socket(family, type, proto, (first_reads, first_writes)), socket(
        family, type, proto, (second_reads, second_writes)
    )


def getaddrinfo(host: str, port: int, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> list[Any]:
    """Names are resolved by the host, and only for a request that it allows. So a name stands for itself."""
    return [(AF_INET, SOCK_STREAM, IPPROTO_TCP, "", (host, int(port or 0)))]


def gethostname() -> str:
    return os.uname().nodename


def gethostbyname(name: str) -> str:
    if name in ("localhost", gethostname()):
        return "127.0.0.1"
    raise gaierror(EAI_NONAME, "names cannot be resolved in this sandbox; make an HTTP request to a granted URL")


def gethostbyaddr(address: str) -> NoReturn:
    raise herror(1, "Unknown host")


def getdefaulttimeout() -> float | None:
    return _default_timeout


def setdefaulttimeout(seconds: float | None) -> None:
    global _default_timeout
    _default_timeout = seconds


def inet_pton(family: int, text: str) -> bytes:
    try:
        return (ipaddress.IPv4Address(text) if family == AF_INET else ipaddress.IPv6Address(text)).packed
    except ValueError:
        raise OSError("illegal IP address string passed to inet_pton") from None


def inet_ntop(family: int, packed: bytes) -> str:
    return str(ipaddress.IPv4Address(packed) if family == AF_INET else ipaddress.IPv6Address(packed))


def inet_aton(text: str) -> bytes:
    return inet_pton(AF_INET, text)


def inet_ntoa(packed: bytes) -> str:
    return inet_ntop(AF_INET, packed)


def htons(number: int) -> int:
    return int.from_bytes(number.to_bytes(2, "little"))


def htonl(number: int) -> int:
    return int.from_bytes(number.to_bytes(4, "little"))


ntohs, ntohl = htons, htonl
getservbyname = getservbyport = getnameinfo = dup = _refuse

__all__ = [
    name for name in dir() if not name.startswith("_") and name not in ("Any", "NoReturn", "errno", "ipaddress", "os")
]
