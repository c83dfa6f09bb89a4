"""`butfor view` on a long run, in Chromium: the first screen, the filters, and the server's memory.

Run: python benchmarks/view/run.py [RESULTS [FILE]]. An existing FILE is used as it is. Linux only.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

import butfor

_DISTINCT, _IN_A_REPORT = 1000, 10_000

# From the click or the key to the frame that shows the new list.
_TIMED = """async ([selector, words]) => {
    const control = document.querySelector(selector), start = performance.now();
    if (words === null) control.click();
    else { control.value = words; control.dispatchEvent(new Event("input")); }
    const frame = () => new Promise(requestAnimationFrame);
    do await frame(); while (document.querySelector(".cases").ariaBusy === "true");
    return performance.now() - start;
}"""


def write_run(path, count):
    """Rejected rows of 13 columns, with up to five answers each, repeated under new identifiers."""
    import numpy as np
    import pandas as pd
    from lightgbm import LGBMClassifier

    random = np.random.default_rng(0)
    data = pd.DataFrame({f"amount_{n}": random.integers(100, 90_000, 4000) for n in range(11)})
    labels = data.iloc[:, :6].sum(axis=1) > 280_000
    model = LGBMClassifier(n_estimators=50, verbose=-1, random_state=0).fit(data, labels)
    rows = data[~model.predict(data)][:_DISTINCT].assign(customer=0)
    rows["region"] = random.choice(["north", "south", "east", "west"], len(rows))
    results = butfor.TabularExplainer(model, data, True, id="customer").explain_many(rows)
    butfor.Explanations(
        replace(one, id=n, original=one.original | {"customer": n})
        for n, one in zip(range(count), cycle(results), strict=False)
    ).save(path)


def timed(action):
    """The wall time, and the CPU time of the server and the browser together, in seconds.

    Where other work slows the machine, the second shows what an idle core would take at most.
    """

    def spent():
        return {p.pid: sum(p.cpu_times()[:2]) for p in psutil.Process().children(recursive=True)}

    before, start = spent(), time.perf_counter()
    own_time = action()
    wall = time.perf_counter() - start if own_time is None else own_time / 1000
    return wall, sum(seconds - before.get(pid, 0) for pid, seconds in spent().items())


def say(what, *times):
    walls, cpus = zip(*times, strict=True)
    line = f"{what}: {median(walls):.2f} s, {median(cpus):.2f} s of CPU"
    print(line + f"; at most {max(walls):.2f} s, {max(cpus):.2f} s of CPU" * (len(times) > 1))


def filters(page):
    bars = page.locator(".bar:visible").evaluate_all("all => all.map(b => CSS.escape(b.id))")
    steps = [(f"#{bar}", None) for bar in [*bars[:6], *bars[-4:]] for _ in range(2)]
    steps += [("#search", words) for words in ("4", "48", "487", "4870", "amount_2 north", "")]
    return [timed(partial(page.evaluate, _TIMED, step)) for step in steps]


def measure(path, page):
    command = [sys.executable, "-m", "butfor", "view", path, "--by", "region"]
    server = address = None

    def first_screen():
        nonlocal server, address
        if server is None:
            server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
            address = server.stdout.readline().strip()
        page.goto(address)
        page.wait_for_selector(".cases li")

    try:
        say("First screen, from the command", timed(first_screen))
        say("A filter, while the file is read", *filters(page))
        page.wait_for_selector("progress", state="detached", timeout=600_000)
        print(f"All read, after {sum(psutil.Process(server.pid).cpu_times()[:2]):.0f} s of its CPU")
        say("A filter, once it is read", *filters(page))
        page.goto("about:blank")
        say("First screen, from a running server", timed(first_screen))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())
        print(f"The server's peak memory: {int(peak[1]) / 1024:.0f} MB")
    finally:
        server.terminate()


def measure_report(path, page, folder):
    short, out = Path(folder, "short.jsonl"), Path(folder, "report.html")
    with path.open("rb") as lines:
        short.write_bytes(b"".join(islice(lines, _IN_A_REPORT)))
    out.write_text(butfor.load(short, lazy=True).to_html(by="region"), encoding="utf-8")

    def first_screen():
        page.goto(out.as_uri(), timeout=600_000)
        page.wait_for_selector(".cases li")

    say(f"A report of {out.stat().st_size / 1e6:.0f} MB, first screen", timed(first_screen))
    say("A filter in it", *filters(page))


def main(count="100000", file=None):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(file or f"{folder}/run.jsonl")
        if not path.exists():
            write_run(path, int(count))
        print(f"{path.stat().st_size / 1e6:.0f} MB of results; load {os.getloadavg()[0]:.1f}")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        measure(path, page)
        measure_report(path, page, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
