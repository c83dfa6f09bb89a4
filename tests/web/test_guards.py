"""The server's guards, over a real loopback socket."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
import uvicorn
from fastapi import APIRouter, FastAPI
from pydantic import BaseModel

import butfor
from butfor._report.viewer.runs import Run
from butfor._web.app import Part, create_app
from butfor._web.guards import Access
from butfor._web.server import listen
from butfor._web.viewing import viewing
from tests.samples import table_result

TOKEN = {"Authorization": "Bearer secret"}
started, released = threading.Semaphore(0), threading.Event()


class Loan(BaseModel):
    amount: int


def application():
    routes = APIRouter()

    @routes.post("/loan")
    def loan(loan: Loan):
        if loan.amount < 0:
            raise butfor.InputError("Column 'amount' is below 0.")
        return loan

    @routes.get("/slow")
    def slow():
        started.release()
        return released.wait(30)

    parts = [viewing([Run("run", [table_result()])]), Part(routes)]
    return create_app(parts, Access("secret", most_bytes=1000, most_at_once=3))


@pytest.fixture(scope="module", params=["", "/under/here"], ids=["alone", "mounted"])
def ask(request):
    app, prefix = application(), request.param
    if prefix:
        app, inner = FastAPI(), app
        app.mount(prefix, inner)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with listen("127.0.0.1", 0) as listener:
        port = listener.getsockname()[1]
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()

        def ask(path, body=None, headers=TOKEN, **more):
            connection = HTTPConnection("127.0.0.1", port, timeout=30)
            headers = {"Content-Type": "application/json", **headers, **more}
            connection.request("POST" if body else "GET", prefix + path, body, headers)
            reply = connection.getresponse()
            reply.text = reply.read().decode()
            connection.close()
            return reply

        ask.origin = f"http://127.0.0.1:{port}"
        yield ask
        server.should_exit = True
        thread.join()


def refusal(reply):
    return reply.status, json.loads(reply.text)["field"]


@pytest.mark.parametrize("given", ["", "Bearer ", "Bearer secre", "Basic secret", "Bearer sécret"])
def test_all_data_needs_the_token(ask, given):
    for path in ("contents", "runs/1", "runs/1/cases/1?token=secret", "openapi.json", "other"):
        assert refusal(ask(f"/api/{path}", Authorization=given)) == (401, "Authorization")


def test_health_and_the_page_need_no_token_and_hold_no_data(ask):
    assert ask("/api/health", headers={}).status == 200
    page = ask("/", headers={})
    assert page.status == 200
    assert "5,951" not in page.text
    assert "5,951" in ask("/api/runs/1/cases/1").text


def test_another_sites_name_or_page_is_refused_even_with_the_token(ask):
    for host in ("other.example", "localhost.other.example", "localhost@other.example", "[", ""):
        assert refusal(ask("/", Host=host)) == (400, "Host")
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert refusal(ask("/api/contents", Origin=origin)) == (403, "Origin")
    assert ask("/api/contents", Origin=ask.origin).status == 200
    assert ask("/api/contents", Host="localhost:8000").status == 200


def test_every_reply_has_a_strict_policy(ask):
    for reply in (ask("/"), ask("/api/contents"), ask("/api/contents", headers={})):
        policy = reply.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert reply.headers["X-Content-Type-Options"] == "nosniff"


def test_a_large_request_is_refused_with_or_without_its_length(ask):
    body = b'{"amount": 1}'.ljust(1000)
    assert ask("/api/loan", body).status == 200
    assert refusal(ask("/api/loan", body + b" ")) == (413, "body")
    assert refusal(ask("/api/loan", iter([body, b" "]))) == (413, "body")


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("loan", b'{"amount": "much"}', (422, "amount")),
        ("loan", b'{"amount": NaN}', (422, "amount")),
        ("loan", b'{"amount": ', (422, "body")),
        ("loan", b'{"amount": -1}', (422, None)),
        ("runs/one", None, (422, "run")),
        ("runs/2", None, (404, "run")),
        ("runs/1/cases/0", None, (404, "case")),
        ("runs/1/briefs?" + "number=1&" * 201, None, (422, "number")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_a_4xx_that_names_the_field(ask, path, body, expected):
    assert refusal(ask(f"/api/{path}", body)) == expected


def test_slow_requests_block_no_other_and_too_many_are_turned_away(ask):
    released.clear()
    with ThreadPoolExecutor() as pool:
        slow = []
        for expected in (200, 200, 429):
            slow.append(pool.submit(ask, "/api/slow"))
            assert started.acquire(timeout=30)
            assert ask("/api/health").status == expected
        released.set()
        assert [each.result().text for each in slow] == ["true"] * 3
