"""As much of `ssl` as HTTP libraries use. The host makes the connection, and always checks the certificate."""

import enum
from typing import Any, NoReturn

# What libraries compare, to decide which of their own workarounds they need. No OpenSSL is here.
OPENSSL_VERSION = "OpenSSL 3.0.0 compatible (TLS is the host's)"
OPENSSL_VERSION_INFO, OPENSSL_VERSION_NUMBER = (3, 0, 0, 0, 0), 0x30000000
HAS_ALPN = HAS_SNI = HAS_TLSv1_2 = HAS_TLSv1_3 = HAS_NEVER_CHECK_COMMON_NAME = True

PROTOCOL_TLS = PROTOCOL_SSLv23 = 2
PROTOCOL_TLSv1_2, PROTOCOL_TLS_CLIENT, PROTOCOL_TLS_SERVER = 5, 16, 17
OP_ALL, OP_NO_SSLv2, OP_NO_TICKET, OP_NO_COMPRESSION, OP_NO_SSLv3 = 0, 0, 1 << 14, 1 << 17, 1 << 25
OP_NO_TLSv1, OP_NO_TLSv1_2, OP_NO_TLSv1_1 = 1 << 26, 1 << 27, 1 << 28
VERIFY_DEFAULT, VERIFY_X509_STRICT, VERIFY_X509_PARTIAL_CHAIN = 0, 1 << 5, 1 << 19
SSL_ERROR_WANT_READ, SSL_ERROR_WANT_WRITE, SSL_ERROR_EOF = 2, 3, 8


class VerifyMode(enum.IntEnum):
    CERT_NONE = 0
    CERT_OPTIONAL = 1
    CERT_REQUIRED = 2


CERT_NONE, CERT_OPTIONAL, CERT_REQUIRED = VerifyMode


class TLSVersion(enum.IntEnum):
    MINIMUM_SUPPORTED = -2
    MAXIMUM_SUPPORTED = -1
    SSLv3 = 0x300
    TLSv1 = 0x301
    TLSv1_1 = 0x302
    TLSv1_2 = 0x303
    TLSv1_3 = 0x304


class Purpose(enum.Enum):
    SERVER_AUTH = "1.3.6.1.5.5.7.3.1"
    CLIENT_AUTH = "1.3.6.1.5.5.7.3.2"


class SSLError(OSError):
    pass


class SSLCertVerificationError(SSLError, ValueError):
    pass


class SSLEOFError(SSLError):
    pass


class SSLSyscallError(SSLError):
    pass


class SSLWantReadError(SSLError):
    pass


class SSLWantWriteError(SSLError):
    pass


class SSLZeroReturnError(SSLError):
    pass


CertificateError = SSLCertVerificationError


def _refuse(*args: object, **keywords: object) -> NoReturn:
    raise SSLError(
        "TLS is the host's in this sandbox; make an HTTPS request with urllib.request, http.client or requests"
    )


class SSLSocket:
    __init__ = _refuse


class SSLObject:
    __init__ = _refuse


class MemoryBIO:
    __init__ = _refuse


class SSLContext:
    def __init__(self, protocol: int = PROTOCOL_TLS_CLIENT) -> None:
        self.protocol, self.options, self.verify_flags = protocol, OP_ALL, VERIFY_DEFAULT
        self.check_hostname, self.verify_mode, self.post_handshake_auth = True, CERT_REQUIRED, False
        self.minimum_version, self.maximum_version = TLSVersion.TLSv1_2, TLSVersion.MAXIMUM_SUPPORTED

    def _leave_to_host(self, *args: object, **keywords: object) -> None:
        """The network rule chooses the roots, and the host the rest."""

    load_default_certs = load_verify_locations = set_default_verify_paths = _leave_to_host
    set_alpn_protocols = set_ciphers = _leave_to_host
    load_cert_chain = wrap_bio = _refuse

    def wrap_socket(self, sock: Any, server_side: bool = False, *args: object, **keywords: object) -> Any:
        if server_side or sock._http is None:
            _refuse()
        sock._http.is_tls = True
        return sock


def create_default_context(purpose: Purpose = Purpose.SERVER_AUTH, **roots: object) -> SSLContext:
    return SSLContext()


_create_default_https_context = _create_unverified_context = _create_stdlib_context = create_default_context
get_server_certificate = _refuse
