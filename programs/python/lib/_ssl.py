"""Some libraries import this to learn whether HTTPS works."""

from ssl import OPENSSL_VERSION as OPENSSL_VERSION
