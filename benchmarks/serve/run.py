"""`butfor serve` with a forest of 100 trees: the page's waits, the API's cost, clients, axe-core.

Run: python -m benchmarks.serve.run [TABLE LABEL TARGET]. By default a synthetic loan book with a
derived column. It needs Linux, Chromium, and the node_modules that `make lint` installs.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import sync_playwright
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import butfor

_ROWS, _CLIENTS, _PEOPLE, _MOVES = 64, 32, 20, 5
_TOKEN = "benchmark"
_SETTLED = "main[aria-busy=false]:not(:has([aria-busy=true]))"

# Each wait runs from the slider's event to the frame that follows the new content.
_MOVE = """([which, by]) => {
    const sliders = document.querySelectorAll("[type=range]");
    const slider = sliders[which % sliders.length], start = performance.now();
    const shown = (selector) => new Promise((done) => {
        const node = document.querySelector(selector);
        const watcher = new MutationObserver(() => {
            if (node.ariaBusy === "true") return;
            watcher.disconnect();
            requestAnimationFrame(() => done(performance.now() - start));
        });
        watcher.observe(node, {attributeFilter: ["aria-busy"]});
    });
    const step = Math.max(1, Math.round(slider.max * Math.abs(by)));
    const to = slider.valueAsNumber + Math.sign(by) * step;
    slider.value = to < 0 || to > slider.max ? slider.valueAsNumber - Math.sign(by) * step : to;
    slider.dispatchEvent(new Event("input"));
    window.advised = shown(".advice");
    return shown(".meter");
}"""

_VIOLATIONS = """async () => {
    const {violations} = await axe.run({resultTypes: ["violations"], preload: false});
    return violations.map((each) => `${each.impact} ${each.id}`);
}"""


def loan_book(size=5000):
    random = np.random.default_rng(0)
    income = np.round(random.lognormal(10.6, 0.55, size), -2)
    book = pd.DataFrame(
        {
            "age": random.integers(19, 75, size),
            "years": random.exponential(7, size).astype(int),
            "income": income,
            "debt": np.round(income * random.beta(2, 5, size)),
            "amount": random.integers(2, 80, size) * 500,
            "term": random.choice([12, 24, 36, 48, 60], size),
            "card_use": np.round(random.beta(2, 3, size), 3),
            "inquiries": random.poisson(1.3, size),
            "late": random.poisson(0.4, size),
            "home": random.choice(["rent", "own", "mortgage"], size),
            "purpose": random.choice(["car", "home", "business"], size),
        }
    ).eval("ratio = debt / income")
    odds = book.eval("4 - 4 * ratio - 2.2 * card_use - 0.3 * inquiries - 0.7 * late + 0.06 * years")
    odds += 0.4 * (book.home == "own") - 1.6 * book.amount / income
    return book.assign(repaid=(random.logistic(size=size) < odds).astype(int))


def prepared(folder, arguments):
    """The command's arguments, and the same explainer and rejected rows in this process."""
    path, label, target = arguments or (None, "repaid", "1")
    table = pd.read_csv(path) if path else loan_book()
    rules = {} if path else {"fixed": ["age", "late"], "derived": {"ratio": "debt / income"}}
    table.iloc[: len(table) * 7 // 10].to_csv(folder / "data.csv", index=False)
    data = pd.read_csv(folder / "data.csv")
    labels = data.pop(label)
    texts = list(data.select_dtypes(exclude="number"))
    encoder = make_column_transformer((OneHotEncoder(), texts), remainder="passthrough")
    model = make_pipeline(encoder, RandomForestClassifier(100, random_state=0)).fit(data, labels)
    wanted = next(each for each in model.classes_.tolist() if str(each) == target)
    rest = table.iloc[len(data) :].drop(columns=label)
    rows = rest[model.predict(rest) != wanted].head(_ROWS)
    rows.to_csv(folder / "rows.csv", index=False)
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    (folder / "rules.json").write_text(json.dumps(rules))
    command = ["serve", folder / "rows.csv", "--data", folder / "data.csv", "--label", label]
    command += ["--target", target, "--model", folder / "model.pkl", "--trust-model"]
    constraints = butfor.Constraints(**rules)
    explainer = butfor.TabularExplainer(model, data, wanted, labels=labels, constraints=constraints)
    return [*command, "--rules", folder / "rules.json"], explainer, rows.to_dict("records")


def cpu(pids):
    """Milliseconds, from each process's own clock: /proc counts only in tens."""
    return sum(1000 * time.clock_gettime(~pid << 3 | 2) for pid in pids)


def post(connection, row):
    headers = {"Authorization": f"Bearer {_TOKEN}", "Content-Type": "application/json"}
    connection.request("POST", "/api/explain", json.dumps({"row": row}), headers)
    reply = connection.getresponse()
    return reply.status, json.loads(reply.read())


def api(address, server, explainer, rows):
    connection, both = HTTPConnection(urlsplit(address).netloc), [server.pid, os.getpid()]
    ways = [explainer.explain, lambda row: post(connection, row)]
    times, same = np.zeros((2, len(rows), 2)), 0
    explainer.explain(rows[0])
    for at, row in enumerate(rows):
        replies = {}
        for way in (at % 2, 1 - at % 2):
            connection.connect()  # The server closes one that has been idle for five seconds.
            used, start = cpu(both), time.perf_counter()
            replies[way] = ways[way](row)
            times[way, at] = 1000 * (time.perf_counter() - start), cpu(both) - used
        served = [answer["input"] for answer in replies[1][1]["counterfactuals"]]
        same += served == [answer.input for answer in replies[0].counterfactuals]
    for kind, (own, served) in zip(("wall", "CPU"), times.mean(axis=1).T, strict=True):
        print(f"A row, {kind}: library {own:.1f} ms, API {served:.1f} ms: {served / own:.2f} times")
    print(f"The same answers as the library: {same} of {len(rows)}")


def clients(address, rows):
    def answer(row):
        status, line = post(HTTPConnection(urlsplit(address).netloc), row)
        return status, line | {"usage": None}

    with ThreadPoolExecutor(_CLIENTS) as pool:
        together = list(pool.map(answer, rows * 2))
    same = sum(
        one == other for one, other in zip(list(map(answer, rows)) * 2, together, strict=True)
    )
    errors = sum(status != 200 for status, _ in together)
    print(f"{_CLIENTS} clients: {same} of {len(together)} replies as for one, {errors} errors")


def visit(page, address, path):
    page.goto("about:blank")
    page.goto(f"{address}#/{path}")
    page.wait_for_selector(_SETTLED)


def waits(page, address, server):
    random, found = np.random.default_rng(0), []
    for number in range(1, _PEOPLE + 1):
        visit(page, address, f"people/{number}")
        children = psutil.Process().children(recursive=True)
        pids = [server.pid, *(child.pid for child in children if "chrom" in child.name())]
        for _ in range(_MOVES):
            used, served = cpu(pids), cpu(pids[:1])
            score = page.evaluate(_MOVE, [int(random.integers(100)), random.uniform(-0.1, 0.1)])
            by_score = score, cpu(pids) - used, cpu(pids[:1]) - served
            advice = page.evaluate("advised")
            if page.locator(".advice .apply, .claim").count():  # Not one who is now accepted.
                found.append((*by_score, advice, cpu(pids) - used, cpu(pids[:1]) - served))
            page.wait_for_selector(_SETTLED)
    kinds = ("wall", "CPU", "the server's CPU")
    names = [f"To the {what}, {kind}" for what in ("score", "advice") for kind in kinds]
    for name, times in zip(names, np.transpose(found), strict=True):
        median, most = np.percentile(times, [50, 95])
        print(f"{name}: median {median:.0f} ms, 95% within {most:.0f} ms, of {len(times)} moves")


def accessibility(page, address):
    source = (Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js").read_text()
    actions = {
        "people": [],
        "people/new": [],
        "people/1": ["summary", ".apply", ".advice .primary"],
        "people/2": ["fix all"],
        "people/9999": [],
    }
    found = []
    for theme, width in (("light", 1280), ("dark", 360)):
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size({"width": width, "height": 800})
        for path, steps in actions.items():
            visit(page, address, path)
            page.evaluate(source)
            for step in [None, *steps]:
                if step == "fix all":
                    page.get_by_label("Cannot change").evaluate_all("a => a.map((b) => b.click())")
                elif step:
                    page.locator(step).first.click()
                page.wait_for_selector(_SETTLED)
                found.append(page.evaluate(_VIOLATIONS))
    print(f"axe-core, on {len(found)} screens: {sorted({v for each in found for v in each})}")


def main():
    print(f"Load average {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        arguments, explainer, rows = prepared(Path(folder), sys.argv[1:])
        command, env = [sys.executable, "-m", "butfor", *arguments], {"BUTFOR_TOKEN": _TOKEN}
        with subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE) as server:
            try:
                address = server.stdout.readline().decode().strip().replace("$BUTFOR_TOKEN", _TOKEN)
                clients(address, rows)
                api(address, server, explainer, rows)
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page()
                page.set_default_timeout(300_000)
                waits(page, address, server)
                accessibility(page, address)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
