"""Who may ask. Predictions and their reasons reveal a person's tastes."""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from starcast.errors import InputError

TOKEN_VARIABLE = "STARCAST_TOKEN"
HOSTS_VARIABLE = "STARCAST_HOSTS"
_SHORTEST_TOKEN = 16
_HOST_HEADER = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")


@dataclass(frozen=True)
class Access:
    names: frozenset[str]
    is_exposed: bool
    token: str = field(repr=False)

    @classmethod
    def of(cls, host: str, environment: Mapping[str, str]) -> "Access":
        token, is_exposed = environment.get(TOKEN_VARIABLE, "").strip(), not _is_loopback(host)
        if is_exposed and len(token) < _SHORTEST_TOKEN:
            raise InputError(
                f"Serving on {host!r} would let other machines read people's tastes. Put a "
                f"random secret of {_SHORTEST_TOKEN} characters or more in the environment "
                f"variable {TOKEN_VARIABLE}, or use 127.0.0.1."
            )
        if not (token.isascii() and token.isprintable()):
            raise InputError(f"{TOKEN_VARIABLE} goes in a header, so it must be plain ASCII.")
        listed = environment.get(HOSTS_VARIABLE, "").replace(",", " ").split()
        return cls(frozenset(map(_name, [host, *listed])) - {""}, is_exposed, token)

    def knows_host(self, header: str) -> bool:
        """A web page can point its own name at this machine, but cannot pose as an address."""
        name = _name(header)
        return name in self.names or _is_loopback(name) or (self.is_exposed and _is_address(name))

    def admits(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        return not self.token or (
            scheme.lower() == "bearer"
            and hmac.compare_digest(given.strip().encode(), self.token.encode())
        )


def _name(host: str) -> str:
    """Without its port or brackets."""
    found = _HOST_HEADER.fullmatch(host.lower())
    return found[1] or found[2] if found else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ipaddress.ip_address(name).is_loopback)
