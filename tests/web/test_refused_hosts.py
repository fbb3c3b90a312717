"""What a listed network refused is shown once, and one command or click allows it."""

from playwright.sync_api import expect

from tests.support.hosts import Site, no_outside_settings  # noqa: F401
from tests.support.programs import require
from tests.support.sandbox import write
from tests.support.workbench import press


def test_a_host_is_allowed_by_the_button_on_its_run(bench, world, browser, shell_agent, tmp_path):
    require("curl")
    write(tmp_path, {"site/page": "a page\n"})
    world.configure(sandbox__network="listed")
    world.cli("ticket", "new", "Fetch")
    with Site(tmp_path / "site") as site:
        host = f"localhost:{site.port}"
        fetch = (
            f"for again in 1 2; do curl -sf --noproxy '' http://{host}/page; done > page.txt; echo Fetched"
        )
        said = world.cli("run-agent", "T-1", fetch).text
        assert (said.count(f"config add sandbox.allow {host}"), site.seen) == (1, [])

        member = bench.client("member", "review")
        assert member.post("/network/allow", data={"host": host}).status_code == 403
        assert bench.client("dev", "admin").post("/network/allow", data={"host": "*"}).is_client_error
        assert world.json("config", "get", "sandbox.allow") == []

        page = bench.page(browser, at="/tickets/T-1")
        expect(page.get_by_text(f"refused a connection to {host}")).to_have_count(1)
        press(page, f"Allow {host}")
        expect(page.get_by_text("is allowed from the next run on")).to_be_visible()

        assert world.json("run-agent", "T-1", fetch)["run"]["notices"] == []
        assert world.show("page.txt", at="refs/gatekeeper/tickets/T-1/2") == "a page\na page"


def test_set_up_and_checks_fail_with_the_command_that_allows_their_host(world, shell_agent, tmp_path):
    require("curl")
    write(tmp_path, {"site/page": "a page\n"})
    world.cli("ticket", "new", "Fetch")
    with Site(tmp_path / "site") as packages, Site(tmp_path / "site") as service:
        fetch = "curl -sf --noproxy '' http://localhost:{}/page".format
        world.configure(sandbox__network="listed", runner__setup=fetch(packages.port))
        said = world.fails("setup-failed", "run-agent", "T-1", "echo hi > hi.txt").text
        assert f"config add sandbox.allow localhost:{packages.port}" in said
        for _ in range(2):
            added = world.json("config", "add", "sandbox.allow", f"localhost:{packages.port}")
            assert added["value"] == [f"localhost:{packages.port}"]
        world.cli("run-agent", "T-1", "echo hi > hi.txt")

        world.configure(checks__fetch__run=fetch(service.port), checks__fetch__network=True)
        assert f"config add sandbox.allow localhost:{service.port}" in world.try_cli("check", "T-1").text
        assert service.seen == []
    world.fails("bad-config", "config", "add", "runner.parallel", "2")
