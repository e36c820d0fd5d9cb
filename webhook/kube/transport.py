"""Connections to the API server, with kubectl's choice of proxy and its checks of a certificate."""

import os
import ssl
from typing import Any
from urllib.parse import unquote

import urllib3
from kubernetes.client import Configuration
from urllib3.contrib.socks import SOCKSProxyManager
from urllib3.util import Url, create_urllib3_context, parse_url

from webhook.errors import UserError
from webhook.kube.no_proxy import is_direct

_POOL_SIZE = 16
"""Watches hold a connection each, and a full pool would discard the others with a warning."""


def open_pool(configuration: Configuration, proxy_url: str = "") -> tuple[urllib3.PoolManager, str]:
    """Also gives the proxy in words, for messages, if there is one. `proxy_url` is the kubeconfig's."""
    options: dict[str, Any] = {**_tls_options(configuration), "maxsize": _POOL_SIZE}
    text, source = (proxy_url, "`proxy-url`") if proxy_url else _environment_s_proxy(configuration.host)
    if not text:
        return urllib3.PoolManager(**options), ""
    proxy = _parsed(text, source)
    address, credentials = proxy._replace(auth=None, path=None, query=None).url, unquote(proxy.auth or "")
    pool: urllib3.PoolManager
    if proxy.scheme in ("http", "https"):
        headers = urllib3.make_headers(proxy_basic_auth=credentials) if credentials else None
        pool = urllib3.ProxyManager(address, proxy_headers=headers, **options)
    else:
        # kubectl lets the proxy look the name up, as a private cluster's is often known only behind it.
        user, _, password = credentials.partition(":")
        pool = SOCKSProxyManager(f"socks5h://{proxy.netloc}", user or None, password or None, **options)
    return pool, f"the proxy {address} of {source}"


def _tls_options(configuration: Configuration) -> dict[str, Any]:
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE)
    # Go asks for no key identifiers, which older EKS clusters lack, and trusts a given CA that is not a root.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if not configuration.verify_ssl:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    elif not configuration.ssl_ca_cert:
        context.load_default_certs()
    return {
        "ssl_context": context,
        "cert_reqs": context.verify_mode,
        "ca_certs": configuration.ssl_ca_cert,
        "cert_file": configuration.cert_file,
        "key_file": configuration.key_file,
        "server_hostname": configuration.tls_server_name or None,
    }


def _environment_s_proxy(server: str) -> tuple[str, str]:
    """Returns the URL of the proxy for this server, and the variable that gives it. Both are empty if there is none."""
    url = parse_url(server)
    if is_direct(url, _variable("NO_PROXY")[0]):
        return "", ""
    return _variable(f"{url.scheme}_PROXY".upper())


def _variable(name: str) -> tuple[str, str]:
    return next(((os.environ[each], f"${each}") for each in (name, name.lower()) if os.environ.get(each)), ("", ""))


def _parsed(text: str, source: str) -> Url:
    """The message leaves the URL out, for it may hold a password."""
    try:
        url = parse_url(text if "://" in text else f"http://{text}")
    except ValueError:
        url = Url()
    if url.scheme not in ("http", "https", "socks5", "socks5h") or not url.host:
        raise UserError(f"{source} is not a proxy's URL; write http://, https:// or socks5://, and then HOST:PORT")
    return url
