"""Which servers are reached without the environment's proxy, by the rules of Go and so of kubectl."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from urllib3.util import Url

_PORTS = {"http": 80, "https": 443}


def is_direct(server: Url, no_proxy: str) -> bool:
    """Loopback is always reached directly. `no_proxy` is the value of $NO_PROXY."""
    host = (server.host or "").strip("[]").lower()
    port = str(server.port or _PORTS.get(server.scheme or ""))
    address = _address(host)
    if host == "localhost" or (address and address.is_loopback):
        return True
    return any(_covers(entry.strip(), host, port) for entry in no_proxy.lower().split(","))


def _covers(entry: str, host: str, port: str) -> bool:
    if entry == "*":
        return True
    address = _address(host)
    if "/" in entry:
        return address is not None and _is_in_network(address, entry)
    name, only_port = _name_and_port(entry)
    if not name or only_port not in ("", port):
        return False
    if address:
        return address == _address(name)
    # `corp` covers that host and those below it. `.corp` and `*.corp` cover only those below it.
    if name.startswith((".", "*.")):
        return host.endswith(name.removeprefix("*"))
    return host == name or host.endswith(f".{name}")


def _name_and_port(entry: str) -> tuple[str, str]:
    """An IPv6 address has brackets only if a port follows it."""
    name, colon, port = entry.rpartition(":")
    if name.startswith("[") and name.endswith("]"):
        return name[1:-1], port
    return (name, port) if colon and ":" not in name else (entry, "")


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(text)
    except ValueError:
        return None


def _is_in_network(address: IPv4Address | IPv6Address, network: str) -> bool:
    try:
        return address in ip_network(network, strict=False)
    except ValueError:
        return False
