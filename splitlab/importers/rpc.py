"""Reading an RPC server, at the URL that the user gave and nowhere else."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from time import sleep
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

import requests
from pydantic import BaseModel
from stellar_sdk import xdr
from stellar_sdk.soroban_rpc import GetLedgerEntriesResponse, GetNetworkResponse
from urllib3.exceptions import ReadTimeoutError

from splitlab.errors import InputError

KEYS_PER_REQUEST = 200
TIMEOUT_SECONDS = 30.0
RETRY_PAUSES = (0.5, 1, 2)  # seconds before each further attempt
# Under load, stellar-rpc answers that its queue is full or that a request took too long: for the
# whole server with a status, and for one method with an error code. Providers add 429.
BUSY_STATUSES = (429, 503, 504)
BUSY_CODES = (-32098, -32001)
SHORTEST_SECRET = 4  # characters; a shorter part of a URL is one like "v1" or "rpc"


class Fetched(NamedTuple):
    data: xdr.LedgerEntryData
    last_modified: int
    live_until: int | None


class _Error(BaseModel):
    code: int
    message: str = ""


class _Answer(BaseModel):
    """stellar-sdk's own model refuses the null id with which JSON-RPC rejects a request."""

    result: Any = None
    error: _Error | None = None


class _Busy(InputError):
    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.seconds = float(retry_after) if retry_after.isdecimal() else 0


class Server:
    def __init__(self, session: requests.Session, url: str, timeout: float) -> None:
        self._session, self._url, self._timeout = session, url, timeout
        self.host = host_of(url)
        network = GetNetworkResponse.model_validate(self._call("getNetwork"))
        self.passphrase, self.protocol = network.passphrase, network.protocol_version
        self.ledger = 0  # the latest that an answer named

    def entries(self, keys: Sequence[xdr.LedgerKey]) -> list[Fetched | None]:
        """In the keys' order. The server omits what is absent, and refuses repeated keys."""
        encoded = [key.to_xdr() for key in keys]
        distinct, found = list(dict.fromkeys(encoded)), {}
        for start in range(0, len(distinct), KEYS_PER_REQUEST):
            result = self._call("getLedgerEntries", keys=distinct[start : start + KEYS_PER_REQUEST])
            answer = GetLedgerEntriesResponse.model_validate(result)
            self.ledger = max(self.ledger, answer.latest_ledger)
            for entry in answer.entries or ():
                data = xdr.LedgerEntryData.from_xdr(entry.xdr)
                found[entry.key] = Fetched(
                    data, entry.last_modified_ledger, entry.live_until_ledger
                )
        return [found.get(key) for key in encoded]

    def _call(self, method: str, **params: Any) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or None}
        for pause in RETRY_PAUSES:
            try:
                return self._post(request)
            except _Busy as busy:
                if busy.seconds > self._timeout:
                    raise InputError(f"{busy}; try again in {busy.seconds:,.0f} s") from None
                sleep(max(pause, busy.seconds))
        return self._post(request)

    def _post(self, request: dict[str, Any]) -> Any:
        response = self._session.post(
            self._url, json=request, timeout=self._timeout, allow_redirects=False
        )
        if response.is_redirect:
            raise InputError("it redirects elsewhere, and only the URL that you give is asked")
        status = f"HTTP status {response.status_code}"
        if response.status_code in BUSY_STATUSES:
            raise _Busy(status, response.headers.get("Retry-After", ""))
        try:
            answer = _Answer.model_validate_json(response.content)
        except ValueError:
            answer = _Answer()
        if error := answer.error:
            message = f"RPC error {error.code}: {without_secrets(error.message, self._url)!r:.200}"
            raise _Busy(message) if error.code in BUSY_CODES else InputError(message)
        if not response.ok:
            raise InputError(status)
        return answer.result


@contextmanager
def connected(url: str, timeout: float = TIMEOUT_SECONDS) -> Iterator[Server]:
    """Messages name only the host, because providers put API keys in the rest of a URL."""
    host = host_of(url)
    if not isinstance(timeout, int | float) or not 0 < timeout <= 3_600:
        raise InputError("timeout: give a number of seconds above 0 and at most 3,600")
    try:
        with requests.Session() as session:
            yield Server(session, url, timeout)
    except InputError as error:
        raise InputError(f"{host}: {error}") from None
    except requests.RequestException as error:
        raise InputError(f"{host}: {_cause(error, timeout)}") from None
    except (ValueError, EOFError):
        raise InputError(f"{host}: the answer is not that of a Stellar RPC server") from None


def host_of(url: str) -> str:
    """The part of a URL that is safe to show."""
    try:
        parts = urlsplit(url if isinstance(url, str) else "")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.netloc.rpartition("@")[2]
    except ValueError:
        pass
    raise InputError("give the RPC server's whole URL, starting with https:// or http://")


def without_secrets(text: str, url: str) -> str:
    """Blank every part of the URL that could be an API key, whether percent-encoded or not."""
    parts = urlsplit(url)
    login = parts.netloc.rpartition("@")[0]
    values = [pair.partition("=")[2] or pair for pair in parts.query.split("&")]
    pieces = [*login.split(":"), *parts.path.split("/"), *values, parts.fragment]
    secrets = {
        spelling
        for piece in pieces
        for spelling in (piece, unquote(piece), quote(piece, ""), quote(unquote(piece), ""))
        if len(piece) >= SHORTEST_SECRET
    }
    for secret in sorted(secrets, key=len, reverse=True):
        text = re.sub(re.escape(secret), "***", text, flags=re.IGNORECASE)
    return text


def _cause(error: requests.RequestException, timeout: float) -> str:
    # requests reports a time-out in the middle of an answer as a failed connection.
    if isinstance(error, requests.Timeout) or isinstance(error.__context__, ReadTimeoutError):
        return f"no answer within {timeout:g} s"
    if isinstance(error, requests.exceptions.SSLError):
        return "the secure connection failed"
    return "the connection failed"
