"""The workbench in real Chromium: python -m tests.benchmarks.workbench [stream] [board] [diff] [push] [--small]

stream: from the model sending a word to a follower having it, through real OpenCode, with 5 runs and 20 followers.
board, diff: from entering the address to the first frame that shows the page, with 10,000 tickets or 5,000 lines.
push: 500 MB over HTTP, and back again. One server does all that is asked; its peak memory is given after each part.
--small only shows that the benchmark works.
"""

import json
import os
import re
import statistics
import sys
import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from httpx_sse import connect_sse

from gatekeeper.core.resources import PACKAGE
from gatekeeper.jobs.recovery import wake_queue
from gatekeeper.jobs.run_control import stop_runs
from gatekeeper.review.tickets import create_ticket
from gatekeeper.runs.start import start_run
from tests.benchmarks.big_gate import fill
from tests.benchmarks.scratch import scratch
from tests.support.model import Reply, ScriptedModel
from tests.support.opencode import use_opencode
from tests.support.workbench import ServeCommand, chromium
from tests.support.world import World

SMALL = "--small" in sys.argv
RUNS, FOLLOWERS, WORDS = (2, 4, 40) if SMALL else (5, 20, 500)
WORDS_A_SECOND = 25
TICKETS, PUSH_MEGABYTES, REPEATS = (500, 20, 2) if SMALL else (10_000, 500, 5)
DIFF_LINES, DIFF_FILES = 5000, 25
STAMP = r"\d{13}"

# A word is a timestamp. Its delay is taken when it is in the page.
WATCH = f"""() => {{
  window.delays = {{}};
  const transcript = document.querySelector("#transcript");
  new MutationObserver(() => {{
    for (const stamp of transcript.textContent.match(/{STAMP}/g) ?? []) delays[stamp] ??= Date.now() - stamp;
  }}).observe(transcript, {{ subtree: true, childList: true, characterData: true }});
}}"""
FIRST_FRAME = """window.shown = new Promise((resolve) => new MutationObserver((_, observer) => {
  if (!document.querySelector(".bar")) return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { subtree: true, childList: true }));"""


def follow(client, session):
    delays = {}
    with connect_sse(client, "GET", f"/events?session=S-{session}") as source:
        for message in source.iter_sse():
            arrived = time.time() * 1000
            for part in json.loads(message.data):
                if part["id"].endswith("answer"):
                    for stamp in re.findall(STAMP, part["html"]):
                        delays.setdefault(stamp, arrived - int(stamp))
                    if "END" in part["html"]:
                        return list(delays.values())
    raise AssertionError("the stream ended early")


def stream(world, served, browser):
    all_asked = threading.Barrier(RUNS + 1)

    def words():
        yield "Starting.\n\n"
        all_asked.wait()
        time.sleep(3)  # until the programs have finished starting
        for number in range(1, WORDS + 1):
            time.sleep(1 / WORDS_A_SECOND)
            yield f"{time.time() * 1000:.0f}" + ("\n\n" if number % 20 == 0 else " ")
        yield "END"
        time.sleep(2)  # so that one run's saving does not fall among another's words

    with ScriptedModel() as model, world.open() as gate, ThreadPoolExecutor(FOLLOWERS) as pool:
        model.script("", lambda request: Reply(words()))
        use_opencode(world.config_file, os.environ["HOME"], model)
        world.configure(runner__parallel=RUNS)
        runs = [start_run(gate, create_ticket(gate, "Talk")) for _ in range(RUNS)]
        wake_queue(gate)
        try:
            page = served.page(browser)
            page.goto(f"{served.url}/tickets/T-{runs[0].ticket}")
            page.wait_for_selector("option[value='mock/m2']", state="attached")
            page.evaluate(WATCH)
            sessions = [runs[number % RUNS].session for number in range(1, FOLLOWERS)]
            others = [pool.submit(follow, served.client("reader", "read"), session) for session in sessions]
            all_asked.wait(300)
            plain = [delay for other in others for delay in other.result()]
            page.locator(".answer", has_text="END").wait_for()
            drawn = page.evaluate("Object.values(delays)")
            page.close()
        finally:
            stop_runs(gate, runs)
    for who, delays in (("Chromium", drawn), (f"{len(others)} other followers", plain)):
        middle, slow = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
        print(
            f"delta to {who}: median {middle:.0f} ms, p95 {slow:.0f} ms (at most 150), {len(delays):,} deltas"
        )


def time_page(served, browser, label, path, selector):
    page = served.page(browser)
    page.add_init_script(FIRST_FRAME)
    times = []
    for _ in range(REPEATS + 1):
        page.goto("about:blank")
        page.goto(served.url + path)
        times.append(page.evaluate("window.shown"))
    shown = page.locator(selector).count()
    assert shown, page.inner_text("body")
    page.close()
    first, later = times[0], statistics.median(times[1:])
    print(f"{label}: first {first:.0f} ms, then median {later:.0f} ms (at most 1,000), {shown:,} rows")


def board(world, served, browser):
    fill(world, TICKETS * 98 // 100, TICKETS * 2 // 100)
    time_page(served, browser, f"board, {TICKETS:,} tickets", "/", ".entry")
    time_page(served, browser, "search", "/?q=Ticket+1", ".entry")
    time_page(served, browser, "history", "/history", ".entry")


def diff(world, served, browser):
    """Real Python: this package's own source."""
    lines = [
        line for path in sorted(PACKAGE.rglob("*.py")) for line in path.read_text().splitlines(keepends=True)
    ]
    size = DIFF_LINES // DIFF_FILES
    files = {f"src/{number}.py": "".join(lines[number * size :][:size]) for number in range(DIFF_FILES)}
    address = f"/tickets/{world.ticket(files)}/review"
    time_page(served, browser, f"{DIFF_LINES:,} added lines", address, "td.code")
    halves = dict(list(files.items())[: DIFF_FILES // 2 + 1])
    world.land(halves)
    address = (
        f"/tickets/{world.ticket({name: textwrap.indent(text, ' ') for name, text in halves.items()})}/review"
    )
    time_page(served, browser, "as many changed lines, side by side", f"{address}?view=split", "td.code")


def push(world, served, browser):
    world.start()
    for git in (world.git, world.gate_git):  # random bytes do not shrink, and trying takes minutes
        git("config", "core.compression", "0")
        git("config", "pack.window", "0")
    world.commit({f"large/{number}.bin": os.urandom(10_000_000) for number in range(PUSH_MEGABYTES // 10)})
    remote = served.remote("dev", "push")
    for action, command in (
        ("push", ("push", "-q", remote, "HEAD:refs/heads/large")),
        ("clone", ("clone", "-q", "--bare", remote, str(world.root / "copy.git"))),
    ):
        began = time.perf_counter()
        world.git(*command)
        took = time.perf_counter() - began
        print(f"{action} of {PUSH_MEGABYTES} MB: {took:.1f} s, server's peak {peak_megabytes(served):.0f} MB")
    assert world.tip("large") == world.head()


def peak_megabytes(served):
    status = Path(f"/proc/{served.process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def main():
    parts = [part for part in (stream, diff, board, push) if part.__name__ in sys.argv]
    with scratch() as folder:
        world = World.create(Path(folder, "world"))
        with chromium() as browser, ServeCommand(world) as served:
            print(f"server when idle: {peak_megabytes(served):.0f} MB")
            for part in parts or (stream, diff, board, push):
                part(world, served, browser)
                print(f"  server's peak so far: {peak_megabytes(served):.0f} MB (at most 120)")
                print(f"  load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores", flush=True)


if __name__ == "__main__":
    main()
