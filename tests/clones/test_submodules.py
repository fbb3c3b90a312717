import pytest

from gatekeeper.checks.run import run_checks
from gatekeeper.checks.view import log_tail
from gatekeeper.clones import workspace
from gatekeeper.clones.submodules import resolve_url
from gatekeeper.core.progress import Progress
from tests.support.sandbox import commit, git, refusal, repository, write


def declare(folder, path, url, pinned):
    """Stage a submodule without fetching it."""
    write(folder, {".gitmodules": f'[submodule "{path}"]\npath = {path}\nurl = {url}\n'})
    (folder / path).mkdir(parents=True, exist_ok=True)
    git(folder, "update-index", "--add", "--cacheinfo", f"160000,{pinned},{path}")


@pytest.fixture
def library(shop):
    """The project holds ../library, which holds ../inner."""
    inner = repository(shop.root / "inner", {"deep.txt": "deep\n"})
    repository(folder := shop.root / "library", {"lib.txt": "one\n"})
    declare(folder, "inner", "../inner", inner)
    declare(shop.checkout, "third party/lib", "../library", commit(folder, {}))
    shop.land({})
    return folder


def test_submodules_are_there_for_agents_and_follow_their_pointers(shop, library):
    ticket, clone = shop.start()
    script = "git submodule update --init --recursive && git status --short && cat third*/lib/*.txt third*/lib/inner/*"
    assert shop.inside(ticket, script) == (0, "one\ndeep\n")
    assert shop.snapshot(ticket) == shop.gate.tip("main")

    declare(shop.checkout, "third party/lib", "../library", commit(library, {"lib.txt": "two\n"}))
    tip = shop.land({})
    git(clone, "pull", "-q", "--no-recurse-submodules")
    assert shop.snapshot(ticket) == tip, "a submodule that was not updated must not undo the new pointer"
    workspace.prepare_clone(shop.gate, ticket)
    assert (clone / "third party/lib/lib.txt").read_text() == "two\n"

    git(clone / "third party/lib", "checkout", "-q", "HEAD~")
    assert git(shop.repo, "diff", "--name-only", tip, shop.snapshot(ticket)) == "third party/lib"

    write(clone, {"third party/lib/lib.txt": "edited"})
    assert refusal(workspace.remove_clone, shop.gate, ticket).code == "submodule-changed"


def test_checks_get_submodules_but_only_from_addresses_that_have_landed(shop, library):
    shop.configure(
        '[checks.tests]\nrun = "git submodule update --init && cat third*/lib/*.txt third*/lib/inner/*"'
    )

    def check(url, pinned):
        declare(shop.checkout, "third party/lib", url, pinned)
        return run_checks(shop.gate, None, shop.propose({}))[0]

    attempt = check("../library", commit(library, {"lib.txt": "two\n"}))
    assert attempt.passed and log_tail(shop.gate, attempt.id).endswith("two\ndeep\n")
    attempt = check("../library", "a" * 40)
    assert attempt.status == "could-not-run" and "Cannot get commit aaaaaaaaaaaa" in attempt.reason
    attempt = check("../private", repository(shop.root / "private", {"dummy.txt": "x"}))
    assert attempt.status == "could-not-run" and "new address" in attempt.reason


def test_a_submodule_that_cannot_be_had_is_reported(shop):
    declare(shop.checkout, "lib", "../nowhere", "a" * 40)
    shop.land({})
    ticket, warnings = shop.ticket(), []
    workspace.prepare_clone(shop.gate, ticket, progress=Progress.into(warnings))
    assert "submodule lib" in warnings[0]
    assert shop.snapshot(ticket) == shop.gate.tip("main")


@pytest.mark.parametrize(
    ("home", "expected"),
    [
        ("https://example.com/team/app.git", "https://example.com/team/lib.git"),
        ("ssh://git@example.com:22/team/app/", "ssh://git@example.com:22/team/lib.git"),
        ("git@example.com:team/app.git", "git@example.com:team/lib.git"),
        ("/srv/a:b/app", "/srv/a:b/lib.git"),
    ],
)
def test_relative_addresses(home, expected):
    assert resolve_url("../lib.git", home) == expected


def test_a_submodule_added_in_the_clone_is_a_pointer_and_is_not_deleted(shop):
    ticket, clone = shop.start()
    declare(clone, "added", "../added", repository(clone / "added", {"only-here": "x"}))
    assert shop.files(shop.snapshot(ticket)) == {".gitmodules", "added", "app.txt"}
    assert refusal(workspace.remove_clone, shop.gate, ticket).code == "submodule-changed"
