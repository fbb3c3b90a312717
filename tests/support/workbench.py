"""A served gate, clients for it, and real Chromium.

with Workbench(world) as bench:
    member = bench.client("member", "review")       # an httpx client that carries that user's token
    page = bench.page(browser)                # signed in through a link, as the gate's owner
"""

import re
import subprocess
import sys
import threading
from contextlib import contextmanager

import httpx

from gatekeeper.store import tokens, users
from gatekeeper.web.address import listen, sign_in_link, site_of
from gatekeeper.web.server import Server
from tests.support.programs import require
from tests.support.runs import PATIENCE, until

QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    program = require("chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=QUIET_CHROMIUM)
        yield browser
        browser.close()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def send(page, prompt):
    from playwright.sync_api import expect

    page.get_by_label("Prompt", exact=True).fill(prompt)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Prompt", exact=True)).to_have_value("")


class Workbench:
    """The real server, in a thread. It can be stopped and started again on the same port."""

    def __init__(self, world, public_url=None):
        self.world, self.public_url = world, public_url
        self.port = 0
        self.page_errors = []
        self._opened = []

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        try:
            for opened in self._opened:
                opened.close()
        finally:
            self.stop()

    def start(self):
        listener = listen("127.0.0.1", self.port)
        self.port = listener.getsockname()[1]
        self._server = Server(site_of(str(self.world.gate), listener, "127.0.0.1", self.public_url))
        self._thread = threading.Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def stop(self):
        until(lambda: self._server.started)
        self._server.should_exit = True
        self._thread.join()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def token(self, name, role):
        with self.world.open() as gate:
            user = users.find_user(gate, name) or users.add_user(gate, name, role)
            return tokens.issue_token(gate, user.name)[1]

    def link(self, name="dev", role="admin"):
        with self.world.open() as gate:
            return sign_in_link(
                gate, self.url, users.find_user(gate, name) or users.add_user(gate, name, role)
            )

    def client(self, name=None, role=None, *, token=None):
        """With no arguments it has no token."""
        token = token or (name and self.token(name, role))
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        client = httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=PATIENCE)
        self._opened.append(client)
        return client

    def remote(self, name, role):
        return f"http://git:{self.token(name, role)}@127.0.0.1:{self.port}/auth.git"

    def page(self, browser, name="dev", role="admin", at=None, **options):
        """Script errors and breaches of the content security policy are collected in `page_errors`."""
        context = browser.new_context(**{"viewport": {"width": 1360, "height": 860}, **options})
        context.set_default_timeout(PATIENCE * 1000)
        context.on("weberror", lambda error: self.page_errors.append(str(error.error)))
        context.on("console", self._note_breach)
        context.on("dialog", lambda dialog: dialog.accept())
        self._opened.append(context)
        page = context.new_page()
        if name:
            page.goto(self.link(name, role))
            page.wait_for_selector("#tickets")
        if at:
            page.goto(self.url + at)
            page.wait_for_selector(".bar")
        return page

    def _note_breach(self, message):
        if "Content Security Policy" in message.text:
            self.page_errors.append(message.text)


class ServeCommand(Workbench):
    """`gatekeeper serve` itself, in a process of its own."""

    options = ("--no-browser",)

    def start(self):
        command = [
            sys.executable,
            "-m",
            "gatekeeper",
            "--gate",
            self.world.gate,
            "serve",
            "--port",
            str(self.port),
        ]
        self.process = subprocess.Popen([*command, *self.options], stdout=subprocess.PIPE, text=True)
        self.printed = ""
        while "git:" not in self.printed:
            line = self.process.stdout.readline()
            assert line, f"serve ended after: {self.printed}"
            self.printed += line
        self.port = int(re.search(r"127\.0\.0\.1:(\d+)", self.printed)[1])

    def stop(self):
        self.process.terminate()
        self.process.communicate()
