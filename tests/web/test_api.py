"""The HTTP API of a table's live model, mounted in another application, over a loopback socket."""

import json
import math
import threading
import tomllib
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import pytest
import uvicorn
from fastapi import FastAPI
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

import butfor
from butfor._web.server import listen
from tests.web.loans import RULES, book, scorecard

ROW = {"income": 30_000, "debt": 15_000, "dti": 0.5, "age": 40, "home": "rent"}
HELD = {"fixed": ["debt", "home"], "ranges": {"income": [None, 35_000]}}


@contextmanager
def mounted(explainer, rows=None, **options):
    """Gives `post(route, body)`, which returns the status and the reply."""
    app = FastAPI()
    app.mount("/advice", butfor.web_app(explainer, rows, token="secret", **options))
    listener = listen("127.0.0.1", 0)
    server = uvicorn.Server(uvicorn.Config(app, log_level="critical", ws="none"))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()

    def post(route, body=None, token="secret", kind="application/json"):
        connection = HTTPConnection("127.0.0.1", listener.getsockname()[1], timeout=120)
        headers = {"Authorization": f"Bearer {token}", "Content-Type": kind}
        sent = None if body is None else json.dumps(body)
        connection.request("POST" if sent else "GET", f"/advice/api/{route}", sent, headers)
        reply = connection.getresponse()
        text = reply.read().decode()
        connection.close()
        return reply.status, json.loads(text) if "json" in reply.headers["Content-Type"] else text

    try:
        yield post
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="module")
def explainer():
    rules = butfor.Constraints(**RULES)
    return butfor.TabularExplainer(scorecard, book(), "yes", constraints=rules, id="customer")


@pytest.fixture(scope="module")
def post(explainer):
    with mounted(explainer) as post:
        yield post


def loaded(line, folder):
    (folder / "line.jsonl").write_text(json.dumps(line) + "\n")
    return butfor.load(folder / "line.jsonl")[0]


def test_a_reply_is_the_librarys_result_as_a_line_of_a_results_file(post, explainer, tmp_path):
    row, limits = ROW | {"customer": 7}, {"fixed": ["home"], "costs": {"debt": 3}}
    status, line = post("explain", {"row": row, "prefer": "b", "count": 2, "constraints": limits})
    own = explainer.explain(row, prefer="b", count=2, constraints=butfor.Constraints(**limits))
    assert (status, loaded(line, tmp_path), line["id"]) == (200, own, 7)
    assert own.status == "found"
    assert post("explain", {"row": ROW, "id": "A-1", "count": 1})[1]["id"] == "A-1"


def test_a_score_and_its_curves_are_the_models_with_derived_columns_following(post):
    curves = {"debt": [0, 30_000], "home": ["own", "rent"]}
    _, reply = post("score", {"row": ROW, "changes": {"income": 60_000}, "curves": curves})
    row = ROW | {"income": 60_000, "dti": 0.25}
    tried = [row, row | {"debt": 0, "dti": 0}, row | {"debt": 30_000, "dti": 0.5}]
    now, *by_debt, owning = scorecard(pd.DataFrame([*tried, row | {"home": "own"}]))["yes"]
    assert (reply["row"], reply["score"], reply["accepted"]) == (row, pytest.approx(now), True)
    assert reply["curves"]["debt"] == {"scores": pytest.approx(by_debt), "accepted": [True, False]}
    assert reply["curves"]["home"]["scores"] == pytest.approx([owning, now])


def test_relaxing_finds_each_limit_that_is_enough_and_goes_little_beyond_it(post):
    assert post("explain", {"row": ROW, "constraints": HELD})[1]["status"] == "none_found"
    limits = {x["column"]: x for x in post("relax", {"row": ROW, "constraints": HELD})[1]["limits"]}
    assert {name: x["verdict"] == "enough" for name, x in limits.items()} == {
        "income": True,
        "debt": True,
        "home": False,
    }
    # A ratio below 0.3 takes an income over 50,000; or at 35,000, a debt under 10,500.
    assert 50_000 <= limits["income"]["answer"]["input"]["income"] <= 51_000
    assert 10_300 <= limits["debt"]["answer"]["input"]["debt"] <= 10_500
    assert not any(limit["standing"] for limit in limits.values())
    assert limits["income"]["text"] == "Income goes no higher than 35,000"


def test_a_row_that_has_an_answer_is_told_to_lift_nothing(post):
    assert post("relax", {"row": ROW, "constraints": {"fixed": ["home"]}})[1]["limits"] == []


def test_json_that_is_sent_as_a_form_is_told_the_header(post):
    status, reply = post("score", {"row": ROW}, kind="application/x-www-form-urlencoded")
    assert status == 422 and "Content-Type: application/json" in reply["detail"]


def test_the_servers_own_rules_are_tried_last_and_never_on_a_protected_column():
    rules = butfor.Constraints(fixed=["age", "income", "debt"], derived=RULES["derived"])
    with mounted(butfor.TabularExplainer(scorecard, book(), "yes", constraints=rules)) as post:
        _, reply = post("relax", {"row": ROW, "constraints": {"fixed": ["debt", "home"]}})
    verdicts = {(x["column"], x["standing"]): x["verdict"] for x in reply["limits"]}
    assert [key for key, verdict in verdicts.items() if verdict == "enough"] == [("income", True)]
    assert verdicts["age", True] == "not_tried"


def test_the_downloaded_rules_give_the_same_answers(post, tmp_path):
    limits = {
        "only_decrease": ["income"],
        "ranges": {"debt": [1000, None]},
        "allowed": {"home": ["own"]},
        "costs": {"debt": 2.5},
        "max_changes": 2,
    }
    request = {"row": ROW, "constraints": limits}
    (tmp_path / "rules.toml").write_text(text := post("rules", request)[1])
    stated = tomllib.loads(text)
    assert (stated["fixed"], stated["ranges"]) == (["age", "income"], {"debt": [1000, math.inf]})
    rules = butfor.Constraints.load(tmp_path / "rules.toml")
    own = butfor.TabularExplainer(scorecard, book(), "yes", constraints=rules).explain(ROW)
    served = loaded(post("explain", request)[1], tmp_path)
    assert own.counterfactuals
    assert [cf.input for cf in served.counterfactuals] == [cf.input for cf in own.counterfactuals]


def test_a_new_person_starts_at_the_medians_with_the_formulas_holding(post):
    row, usual = post("person", {"number": 0})[1]["row"], book().median(numeric_only=True)
    assert (row["income"], row["age"]) == pytest.approx((usual.income, usual.age), rel=0.02)
    assert row["dti"] == row["debt"] / row["income"]


def test_a_letter_about_changed_values_says_so(post):
    assert "on record" not in post("letter", {"row": ROW, "count": 1})[1]
    _, letter = post("letter", {"row": ROW, "changes": {"income": 60_000}, "id": "<b>"})
    assert "differ from those on record: income 60,000 (not 30,000)" in letter
    assert "&lt;b&gt;" in letter


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("explain", {}, "row"),
        ("explain", {"row": {"income": 1}}, "row.debt"),
        ("explain", {"row": ROW | {"income": "lots"}}, "row.income"),
        ("explain", {"row": ROW | {"income": [1]}}, "row.income"),
        ("explain", {"row": ROW | {"income": 10**400}}, "row.income"),
        ("explain", {"row": ROW | {"income": math.inf}}, "row.income"),
        ("explain", {"row": ROW | {"home": "\ud800"}}, "row.home"),
        ("explain", {"row": ROW | {"dti": None}}, "row.dti"),
        ("explain", {"row": ROW, "count": 1000}, "count"),
        ("explain", {"row": ROW, "count": True}, "count"),
        ("explain", {"row": ROW, "prefer": "cheapest"}, "prefer"),
        ("explain", {"row": ROW, "method": "exact"}, "prefer"),
        ("explain", {"row": ROW, "method": "tcol", "survival": 0.9}, "survival"),
        ("explain", {"row": ROW, "model": "other.pkl"}, "model"),
        ("explain", {"row": ROW, "constraints": {"checks": ["debt > 0"]}}, "constraints.checks"),
        ("explain", {"row": ROW, "constraints": {"fixed": ["dept"]}}, "constraints.fixed.dept"),
        ("relax", {"row": ROW, "constraints": {"ranges": {"debt": [9, 1]}}}, "constraints.debt"),
        ("rules", {"row": ROW, "constraints": {"allowed": {"home": ["x"]}}}, "constraints.home"),
        ("score", {"row": ROW, "changes": {"debt": "none"}}, "changes.debt"),
        ("score", {"row": ROW, "changes": {"dept": 1}}, "changes.dept"),
        ("score", {"row": ROW, "curves": {"debt": ["a"]}}, "curves.debt"),
        ("score", {"row": ROW, "curves": {"debt": [1] * 3000, "age": [1] * 3000}}, "curves"),
        ("person", {"number": 1}, "number"),
    ],
)
def test_bad_input_is_refused_by_its_field(post, route, body, field):
    status, reply = post(route, body)
    assert (status // 100, reply["field"]) == (4, field), reply


def test_the_description_covers_the_routes_and_needs_the_token(post):
    assert post("explain", {"row": ROW}, token="wrong")[0] == 401
    assert post("health", token="")[0] == 200
    described = post("openapi.json")[1]
    routes = {"health", "explain", "score", "relax", "letter", "rules"}
    assert set(described["paths"]) == {f"/api/{route}" for route in routes}
    assert "count" in described["components"]["schemas"]["ExplainRequest"]["properties"]
    assert described["security"] == [{"token": []}]
    assert described["servers"] == [{"url": "/advice"}]


@pytest.mark.filterwarnings("ignore:overflow")
def test_many_clients_get_the_answers_of_one_from_a_forest():
    data = pd.get_dummies(book(), columns=["home"], dtype=int)
    labels = scorecard(book())["yes"] > 0.5
    model = RandomForestClassifier(10, max_depth=5, random_state=0).fit(data, labels)
    rows = data[~model.predict(data)].head(4).to_dict("records")
    with mounted(butfor.TabularExplainer(model, data, True), count=2) as post:

        def answers(row):
            return post("explain", {"row": row})[1]["counterfactuals"]

        filters = list(warnings.filters)
        with ThreadPoolExecutor(16) as clients:  # They come first, while nothing is cached.
            together = list(clients.map(answers, rows * 4))
        assert together == list(map(answers, rows)) * 4
        assert all(together)
        assert warnings.filters == filters
        status, reply = post("score", {"row": rows[0], "changes": {"debt": 1e60}})
        assert (status, reply["field"]) == (422, "changes.debt")
        owning = post("score", {"row": rows[0], "changes": {"home": "own"}})[1]["row"]
        assert (owning["home_own"], owning["home_rent"]) == (1, 0)


def test_a_slow_search_blocks_no_other():
    entered, released = threading.Event(), threading.Event()

    def model(rows):
        if (rows.age == 99).any():
            entered.set()
            assert released.wait(60)
        return scorecard(rows)

    with (
        mounted(butfor.TabularExplainer(model, book(), "yes")) as post,
        ThreadPoolExecutor() as pool,
    ):
        slow = pool.submit(post, "score", {"row": ROW | {"age": 99}})
        assert entered.wait(60)
        assert post("explain", {"row": ROW, "count": 1})[1]["status"] == "found"
        assert not slow.done()
        released.set()


def test_a_regressor_over_an_array_has_numbers_for_columns():
    data = np.random.default_rng(0).integers(0, 100, (50, 2))
    model = LinearRegression().fit(data, data @ [1, 2])
    with mounted(butfor.TabularExplainer(model, data, (200, None)), data) as post:
        person = post("person", {"number": 1})[1]
        assert [column["label"] for column in person["columns"]] == ["Column 0", "Column 1"]
        reply = post("score", {"row": person["row"], "changes": {"0": 10, "1": 20}})[1]
        assert (reply["score"], reply["words"]["aim"]) == (pytest.approx(50), "target 200 or more")
        assert post("score", {"row": {"0": 1, "1": "x"}})[1]["field"] == "row.1"


def test_people_are_found_by_identifier_or_name_and_a_bad_row_spoils_no_other(explainer):
    rows = book().head(60).assign(customer=range(60, 0, -1), name=["Ann Lee", "Bo Chan"] * 30)
    rows = rows.astype({"debt": object})
    rows.loc[3, "debt"] = "unknown"
    with mounted(explainer, rows) as post:

        def found(**request):
            return post("people", request)[1]

        assert [each["title"] for each in found(q="5")["people"][:2]] == [
            "Customer 5",
            "Customer 59",
        ]
        assert found(q="chan BO")["matches"] == 30
        assert [each["number"] for each in found()["people"] if not each["standing"]] == [4]
        first = found(rejected=True)
        listed = first["people"] + found(rejected=True, start=first["next"] or 60)["people"]
    rejected = {4, *(1 + np.flatnonzero(scorecard(book().head(60))["yes"] <= 0.5))}
    assert [each["number"] for each in listed] == sorted(rejected)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"token": ""}, "token"),
        ({"token": "a", "prefers": "safest"}, "Did you mean 'prefer'"),
        ({"token": "a", "prefer": "cheapest"}, "cheapest"),
        ({"token": "a", "constraints": butfor.Constraints()}, "to the explainer"),
    ],
)
def test_a_wrong_setting_is_refused_at_the_start(explainer, arguments, words):
    with pytest.raises(butfor.InputError, match=words):
        butfor.web_app(explainer, **arguments)
