"""Reading an RPC server, at the URL that the user gave and nowhere else."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import requests
from stellar_sdk import SorobanServer, exceptions, xdr
from stellar_sdk.client.requests_client import RequestsClient

from splitlab.errors import InputError

KEYS_PER_REQUEST = 200
TIMEOUT_SECONDS = 30.0


class Fetched(NamedTuple):
    data: xdr.LedgerEntryData
    last_modified: int
    live_until: int | None


class Server:
    def __init__(self, server: SorobanServer, host: str) -> None:
        self._server, self.host = server, host
        network = server.get_network()
        self.passphrase, self.protocol = network.passphrase, network.protocol_version
        self.ledger = 0  # the latest that an answer named

    def entries(self, keys: Sequence[xdr.LedgerKey]) -> list[Fetched | None]:
        """In the keys' order. The server omits what is absent, and refuses repeated keys."""
        found: dict[str, Fetched] = {}
        for start in range(0, len(keys), KEYS_PER_REQUEST):
            answer = self._server.get_ledger_entries(list(keys[start : start + KEYS_PER_REQUEST]))
            self.ledger = max(self.ledger, answer.latest_ledger)
            for entry in answer.entries or ():
                data = xdr.LedgerEntryData.from_xdr(entry.xdr)
                found[entry.key] = Fetched(
                    data, entry.last_modified_ledger, entry.live_until_ledger
                )
        return [found.get(key.to_xdr()) for key in keys]


@contextmanager
def connected(url: str, timeout: float = TIMEOUT_SECONDS) -> Iterator[Server]:
    """Messages name only the host, because providers put access keys in the rest of a URL."""
    host = _host(url)
    if not 0 < timeout <= 3_600:
        raise InputError(f"the time-out must be above 0 and at most 3,600 seconds, not {timeout}")
    session = requests.Session()
    session.hooks["response"].append(_refuse_http_errors)
    client = RequestsClient(session=session, post_timeout=timeout)
    try:
        with closing(session):
            yield Server(SorobanServer(url, client), host)
    except InputError as error:
        raise InputError(f"{host}: {error}") from None
    except exceptions.SorobanRpcErrorResponse as error:
        raise InputError(f"{host}: RPC error {error.code}: {error.message!r:.200}") from None
    except exceptions.ConnectionError as error:
        raise InputError(f"{host}: {_cause(error.__cause__, timeout)}") from None
    except (exceptions.BaseRequestError, ValueError, EOFError, AssertionError):
        # stellar-sdk asserts that an answer without an error has a result.
        raise InputError(f"{host}: the answer is not that of a Stellar RPC server") from None


def _host(url: str) -> str:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise InputError("give the RPC server's whole URL, starting with https:// or http://")


def _refuse_http_errors(response: requests.Response, **options: Any) -> None:
    if response.is_redirect:
        raise InputError("it redirects elsewhere, and only the URL that you give is asked")
    if not response.ok:
        raise InputError(f"HTTP status {response.status_code}")


def _cause(error: BaseException | None, timeout: float) -> str:
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return f"no answer within {timeout:g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "the secure connection failed"
    return "the connection failed"
