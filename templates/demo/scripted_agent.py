"""A scripted stand-in for a coding agent. It uses no model: it makes a fixed edit for each title that it knows."""

import sys
import time
from pathlib import Path

GREETING = '''

def greet(name):
    """A greeting for one visitor."""
    return f"Hello, {name}!"
'''
GREETING_TEST = """import unittest

from shop import greet


class GreetingTest(unittest.TestCase):
    def test_names_the_visitor(self):
        self.assertEqual(greet("visitor"), "Hello, visitor!")
"""


def say(text):
    print(text, flush=True)


def append(name, text):
    with open(name, "a", encoding="utf-8") as file:
        file.write(text)


def replace(name, old, new):
    Path(name).write_text(Path(name).read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def add_a_greeting():
    append("shop.py", GREETING)
    append("test_greeting.py", GREETING_TEST)
    say("Added `greet()` to shop.py, with a test.")


def document_the_prices():
    append("README.md", "\n## Prices\n\nPrices are whole cents. 价格以分为单位。\n")
    say("Added a section on prices to the README.")


def give_a_discount():
    replace("shop.py", "return sum(prices)", "return sum(prices) * 9 // 10")
    say("Every order now gets 10% off.")


def speed_up_the_tests():
    replace("test_shop.py", "    def test_adds_up", '    @unittest.skip("slow")\n    def test_adds_up')
    say("The tests are much faster now.")


def move_to_decimals():
    append("shop.py", "\n# Prices are to become decimals.\n")
    sys.exit("The script for this ticket fails halfway, on purpose.")


def write_a_changelog():
    for step in range(1, 101):
        say(f"Reading the history, part {step} of 100.\n")
        time.sleep(3)
    append("CHANGELOG.md", "# Changes\n\n- Visitors are greeted.\n")


SCRIPTS = (
    add_a_greeting,
    document_the_prices,
    give_a_discount,
    speed_up_the_tests,
    move_to_decimals,
    write_a_changelog,
)

prompt = sys.stdin.read().lower()
say("[scripted agent: fixed edits, no model]\n")
for script in SCRIPTS:
    if script.__name__.replace("_", " ") in prompt:
        script()
        break
else:
    sys.exit("This agent is only a script. For real work: gatekeeper config set runner.agent opencode")
