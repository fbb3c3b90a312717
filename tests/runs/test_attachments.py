"""Attachments reach the agent and its model, stay out of revisions, and are in backups."""

import base64

from gatekeeper.review.attachments import LARGEST_FILE, MOST_FILES
from gatekeeper.store.attachments import content_of, list_attachments
from gatekeeper.store.gate import Gate
from tests.support.claude import claude_env
from tests.support.model import Call, ScriptedModel, calls, says
from tests.support.opencode import opencode_config, use_opencode
from tests.support.pictures import png
from tests.support.workflow import add_agent, prompts_to

PICTURE = png()
ENCODED = base64.b64encode(PICTURE).decode()


def saved(world, name, content):
    (file := world.root / "files" / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)
    return str(file)


def names(world, ticket="T-1"):
    return [one["name"] for one in world.json("ticket", "show", ticket)["attachments"]]


def test_files_reach_the_agent_and_backups_but_no_revision(bench, world):
    reads = "[open(line[2:], 'rb').read() for line in prompt.splitlines() if line.startswith('- /')]"
    add_agent(
        world,
        "reader",
        f"Path('read.txt').write_text(repr({reads}))\nos.system('git add -f -A .')\nprint('Read')",
    )
    world.cli(
        "ticket", "new", "Look", "--agent", "reader", "--attach", saved(world, "崩溃 1.log", b"\xff\r\n")
    )
    world.cli("run-agent", "T-2", "--attach", saved(world, "b/崩溃 1.log", b"second"))
    revision = "refs/gatekeeper/tickets/T-2/1"
    assert world.show("read.txt", revision) == repr([b"\xff\r\n", b"second"])
    assert world.gate_git("diff", "--name-only", "main", revision).split() == ["read.txt"]
    assert names(world, "T-2") == ["崩溃 1.log", "崩溃 1-2.log"]

    world.cli("backup", str(world.root / "copy.git"))
    with Gate(world.root / "copy.git") as copy:
        assert [content_of(copy, one) for one in list_attachments(copy, 2)] == [b"\xff\r\n", b"second"]

    world.cli("session", "delete", "S-1")
    assert names(world, "T-2") == ["崩溃 1.log"]
    world.cli("ticket", "edit", "T-2", "--unattach", "崩溃 1.log")
    world.cli("run-agent", "T-2")
    assert prompts_to(world, "reader")[-1] == "Look"
    assert not (bench.clone("T-2") / ".git" / "attachments").exists()


def test_a_link_that_an_agent_left_is_not_followed(bench, world):
    (outside := world.root / "outside").mkdir()
    (outside / "kept").touch()
    bench.run("T-1", f"mkdir .git/attachments; ln -s {outside}/kept .git/attachments/a.txt")
    world.cli("ticket", "edit", "T-1", "--attach", saved(world, "a.txt", b"a"))
    run = bench.run("T-1", "cat .git/attachments/a.txt; exit")
    assert (bench.view(run)["answer"], (outside / "kept").read_text()) == ("a", "")


def test_limits_refuse_the_whole_command(bench, world):
    small = saved(world, "a.txt", b"a")
    world.fails(
        "too-large", "ticket", "new", "Big", "--attach", saved(world, "big", b"x" * (LARGEST_FILE + 1))
    )
    world.fails("bad-attachment", "run-agent", "--new", "Empty", "--attach", saved(world, "empty", b""))
    many = [f"--attach={saved(world, str(number), b'x')}" for number in range(MOST_FILES + 1)]
    world.fails("too-large", "run-agent", "T-1", *many)
    world.fails("bad-attachment", "ticket", "edit", "T-1", "--attach", small, "--unattach", "nothing")
    assert (names(world), len(world.json("ticket", "list")), world.json("session", "list")) == ([], 1, [])
    world.cli("ticket", "edit", "T-1", "--attach", small, "--attach", small)
    assert names(world) == ["a.txt"]


def test_opencode_shows_the_model_an_image_once_and_reads_a_file_unasked(bench, world, home):
    files = [f"--attach={saved(world, *one)}" for one in (("shot.jpg", PICTURE), ("a.log", b"the-crash"))]
    with ScriptedModel() as model:
        provider = opencode_config(model)["provider"]
        provider["mock"]["models"]["m1"]["modalities"] = {"input": ["text", "image"], "output": ["text"]}
        use_opencode(world.config_file, home, model, provider=provider)
        read = Call("read", {"filePath": str(bench.clone() / ".git/attachments/a.log")})
        model.script("Look", calls(read), says("Seen."))
        model.script("More", says("Done."))
        world.cli("ticket", "edit", "T-1", "--agent", "opencode", *files)
        runs = [bench.run("T-1", prompt, keep_warm=True) for prompt in ("Look", "More")]
    assert [run.outcome for run in runs] == ["succeeded"] * 2
    last = model.requests[-1].text
    assert (last.count(f"data:image/png;base64,{ENCODED}"), "the-crash" in last) == (1, True)


def test_an_acp_agent_shows_the_model_an_image(bench, world):
    with ScriptedModel() as model:
        model.script("", says("Seen."))
        world.configure(**{f"agents__claude__env__{name}": text for name, text in claude_env(model).items()})
        world.cli("run-agent", "T-1", "--agent", "claude", "--attach", saved(world, "shot.png", PICTURE))
    messages = model.requests[-1].body["messages"]
    blocks = [block for one in messages if isinstance(one["content"], list) for block in one["content"]]
    assert [block["source"]["data"] for block in blocks if block["type"] == "image"] == [ENCODED]


def test_the_reviewer_gets_the_files_but_not_the_tickets_model(bench, world):
    summary = "os.environ['GATEKEEPER_MODEL'] + open(prompt.rpartition('- ')[2]).read()"
    add_agent(world, "critic", f"print(json.dumps(dict(findings=[], summary={summary})))")
    world.configure(review__reviewer="critic")
    world.cli("ticket", "edit", "T-1", "--model", "big", "--attach", saved(world, "spec.txt", b"the spec"))
    world.cli("run-agent", "T-1", "echo a > a.txt; exit")
    assert world.json("ticket", "show", "T-1")["agent_review"]["summary"] == "the spec"
