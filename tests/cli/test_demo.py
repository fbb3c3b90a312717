import subprocess


def test_the_demo_lands_a_ticket_after_a_real_refusal_and_touches_nothing_else(tmp_path, home):
    folder = tmp_path / "a demo 演示"
    before = sorted(home.rglob("*"))
    done = subprocess.run(["gatekeeper", "demo", folder], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    story = [
        "scripted agent",
        "refused [not-approved]",
        "+def greet(name):",
        "T-1 landed on main",
        "audit is clean",
    ]
    positions = [done.stdout.index(event) for event in story]
    assert positions == sorted(positions)
    assert "def greet" in (folder / "shop" / "shop.py").read_text()
    assert sorted(home.rglob("*")) == before

    again = subprocess.run(["gatekeeper", "demo", folder], cwd=tmp_path, capture_output=True, text=True)
    assert (again.returncode, "[not-empty]" in again.stderr) == (1, True)
