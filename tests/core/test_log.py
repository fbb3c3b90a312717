import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gatekeeper.core import log as log_module
from gatekeeper.core.lean import to_json
from gatekeeper.core.log import Log
from gatekeeper.core.log_reader import read_log
from gatekeeper.core.redact import remember_secret


def entries(log):
    return list(read_log(log, lambda entry: True, 10**6))


def test_secrets_never_reach_the_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PROVIDER_API_KEY", "from-the-environment")
    remember_secret("made-for-one-server")
    log = Log(str(tmp_path / "gate.jsonl"))
    shaped = "sk-" + "a1" * 12
    log.info(
        "test",
        password="given-by-name",
        tokens={"input": 70},
        message=f"from-the-environment made-for-one-server https://member:in-a-url@example.com/x {shaped}",
        nested=[{"header": "Authorization: Bearer in-a-header-123", "query": "/sign-in?token=in-a-query"}],
    )
    written = Path(log.path).read_text()
    for secret in (
        "from-the-env",
        "made-for-one",
        "given-by-name",
        "in-a-url",
        "in-a-header",
        "in-a-query",
        shaped,
    ):
        assert secret not in written
    assert entries(log)[0]["tokens"] == {"input": 70}
    assert "@example.com/x" in written


def test_rotation_under_many_writers_loses_nothing_until_the_oldest_file_goes(tmp_path, monkeypatch):
    monkeypatch.setattr(log_module, "MAX_BYTES", 10_000)
    log = Log(str(tmp_path / "gate.jsonl"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: log.info("test", number=number), range(300)))
    assert len(log.files()) >= 3
    assert sorted(entry["number"] for entry in entries(log)) == list(range(300))
    for number in range(300, 1500):
        log.info("test", number=number)
    assert len(log.files()) <= 1 + log_module.OLD_FILES
    assert entries(log)[0]["number"] > 300


def test_following_goes_on_across_a_rotation(tmp_path, monkeypatch):
    monkeypatch.setattr(log_module, "MAX_BYTES", 250)
    log = Log(str(tmp_path / "gate.jsonl"))
    log.info("test", number=0)
    follower = read_log(log, lambda entry: True, 10, follow=True)
    seen = [next(follower)["number"]]
    for number in range(1, 5):
        log.info("test", number=number)
        seen.append(next(follower)["number"])
    follower.close()
    assert seen == [0, 1, 2, 3, 4]
    assert len(log.files()) > 1


def test_a_damaged_line_is_reported_and_the_rest_is_read(tmp_path):
    log = Log(str(tmp_path / "gate.jsonl"))
    Path(log.path).write_bytes(b'{"cut\n')
    log.info("after")
    assert [entry["event"] for entry in entries(log)] == ["unreadable-line", "after"]


def test_the_lean_json_writer_agrees_with_the_standard_one():
    dice = random.Random(3)
    for _ in range(500):
        text = "".join(
            chr(dice.choice([dice.randrange(128), dice.randrange(0xD800), 0x1F600])) for _ in range(8)
        )
        value = {text: [text, dice.random(), dice.randint(-9, 9), None, True, {"inner": []}]}
        assert to_json(value) == json.dumps(value, separators=(",", ":"))
