"""JSON to and from a server. The openai SDK does the retries, and honours Retry-After."""

import asyncio
import logging
import math
import threading
import weakref
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager
from functools import partial
from json import JSONDecodeError
from queue import SimpleQueue
from typing import Any

import aiohttp
import httpx2
import openai

from diy.models.hosted.address import Address
from diy.models.hosted.concurrency import event_loop, started
from diy.models.upstream import RejectedError, UnusableError, UpstreamError

Json = dict[str, Any]

EMPTY_REVISION = "empty_revision"

_SECONDS_TO_CONNECT = 10
_LONGEST_QUOTE = 400
_PASSING_STATUSES = (408, 409, 429)
_NOT_IMPLEMENTED = 501
_PLAIN_HEADERS = {
    *("accept", "accept-encoding", "connection", "content-length", "content-type"),
    *("host", "user-agent"),
}


class Server:
    """Any number of threads may use it at once."""

    def __init__(self, address: Address, retries: int, timeout: float) -> None:
        self.address = address
        self.retries = retries
        self._timeout = timeout
        self._client = client = openai.AsyncOpenAI(
            # The SDK insists on a key, and would take OpenAI's. `_authorize` sets the real one.
            api_key="unused",
            base_url=address.url,
            default_query=address.query,
            max_retries=retries,
            timeout=httpx2.Timeout(timeout, connect=min(timeout, _SECONDS_TO_CONNECT)),
            # The default transport's pool slows down with dozens of connections.
            http_client=openai.DefaultAioHttpClient(
                follow_redirects=False,
                event_hooks={
                    "request": [partial(_authorize, address)],
                    "response": [_mark_hopeless],
                },
            ),
        )
        weakref.finalize(self, _close, client, event_loop())
        _keep_out_of_logs(address)

    def ask(self, path: str, body: Json | None = None) -> Json:
        """POST a body, or GET with none. `path` follows the base URL, unless it is a whole URL."""
        send = self._client.get if body is None else partial(self._client.post, body=body)
        with self._explained(), started(send(path, cast_to=httpx2.Response)) as work:
            answer = work.result().json()
        return self._checked(answer)

    def stream(self, path: str, body: Json) -> Generator[Json, None, None]:
        """An empty event once the answer begins, then its own. Closing this closes the request."""
        events: SimpleQueue[list[object]] = SimpleQueue()

        async def receive() -> None:
            kind = openai.AsyncStream[object]
            stream = await self._client.post(
                path, body=body, cast_to=object, stream=True, stream_cls=kind
            )
            async with stream:
                events.put([{}])
                async for event in stream:
                    events.put([event])

        with self._explained(), started(receive()) as work:
            work.add_done_callback(lambda _: events.put([]))
            while arrived := events.get():
                yield self._checked(arrived[0])
            work.result()

    def fault(self, what: str, body: Json | None = None) -> UpstreamError:
        return UnusableError(f"{self.address.public} {what}.", body=body)

    def _checked(self, answer: object) -> Json:
        if not isinstance(answer, dict):
            raise self.fault("answered with something other than a JSON object")
        if answer.get("error"):
            raise self._reported(answer["error"])
        return answer

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The SDK's errors are not chained, since they quote the server and hold the request."""
        try:
            yield
        except openai.APIStatusError as error:
            raise self._failed(error) from None
        except openai.APIConnectionError as error:
            raise self._unreached(error.__cause__) from None
        except openai.APIError as error:
            raise self._reported(error.body) from None
        except (JSONDecodeError, UnicodeDecodeError):
            raise self.fault("answered with something other than JSON. Check --base-url") from None

    def _unreached(self, cause: BaseException | None) -> UpstreamError:
        where = self.address.public
        # The transport calls every failure a timeout, but keeps the real error as its cause.
        if isinstance(getattr(cause, "__cause__", None), aiohttp.SocketTimeoutError):
            return UpstreamError(
                f"{where} was silent for {self._timeout:g} seconds. Raise --timeout if it is slow, "
                "or lower --concurrency.",
                timed_out=True,
            )
        return UpstreamError(
            f"The connection to {where} failed ({self.address.blanked(str(cause))}). Check "
            "--base-url, and that the server is running."
        )

    def _reported(self, error: object) -> UpstreamError:
        body = self._error_object(error)
        return self.fault(f"reported an error: {_quote(body)}", body)

    def _failed(self, error: openai.APIStatusError) -> UpstreamError:
        status, body = error.status_code, self._error_object(error.body)
        passing = status in _PASSING_STATUSES or (status >= 500 and status != _NOT_IMPLEMENTED)
        pause = error.response.headers.get("retry-after")
        if pause is None and (ms := error.response.headers.get("retry-after-ms", "")).isdecimal():
            pause = str(math.ceil(int(ms) / 1000))
        message = f"{self.address.public} answered {status}: {_quote(body)}."
        kind = UpstreamError if passing else RejectedError
        if passing and pause and pause.isdecimal():
            message += f" It asks for a wait of {pause} seconds."
        return kind(f"{message} {self._advice(status, body)}".strip(), status, body, pause)

    def _advice(self, status: int, body: Json) -> str:
        if status in (401, 403):
            variable = self.address.variable
            return f"Check {variable}." if self.address.authorization else f"Set {variable}."
        if status == 404 or status < 400:
            return "Check the model's name, and --base-url, which mostly ends in /v1."
        if status == 429 and body.get("code") != "insufficient_quota":
            return "Try again later, or with a lower --concurrency."
        return ""

    def _error_object(self, error: object) -> Json:
        body = error if isinstance(error, dict) else {"message": str(error or "no reason given")}
        blanked: Json = self.address.blanked(body)
        return blanked


def _quote(body: Mapping[str, Any]) -> str:
    text = str(body.get("message") or body.get("detail") or body)
    return " ".join(text.split())[:_LONGEST_QUOTE].rstrip(".")


def _close(client: openai.AsyncOpenAI, loop: asyncio.AbstractEventLoop) -> None:
    closing = asyncio.run_coroutine_threadsafe(client.close(), loop)
    # At exit nothing else would wait for it.
    if threading.current_thread() is threading.main_thread():
        wait([closing], timeout=1)


async def _authorize(address: Address, request: httpx2.Request) -> None:
    """The SDK adds headers from OPENAI_* variables, which are for OpenAI's key alone."""
    if address.variable != "OPENAI_API_KEY":
        for name in set(request.headers) - _PLAIN_HEADERS:
            del request.headers[name]
    request.headers.pop("authorization", None)
    if address.authorization:
        request.headers["authorization"] = address.authorization


async def _mark_hopeless(response: httpx2.Response) -> None:
    """Waiting cures no spent quota, missing feature, or empty second pass of `diy serve`."""
    code = {429: "insufficient_quota", 502: EMPTY_REVISION}.get(response.status_code)
    lasting = code is not None and code.encode() in await response.aread()
    if lasting or response.status_code == _NOT_IMPLEMENTED:
        response.headers["x-should-retry"] = "false"


def _keep_out_of_logs(address: Address) -> None:
    """The HTTP library logs each request's whole URL."""

    def blank(record: logging.LogRecord) -> bool:
        record.msg, record.args = address.blanked(record.getMessage()), ()
        return True

    if address.query or address.public != address.url:
        logging.getLogger("httpx2").addFilter(blank)
