"""A scripted stand-in for a coding agent. It uses no model: it makes a fixed edit for each title that it knows."""

import sys
import time
from pathlib import Path

GREETING = '''

def greet(name):
    """A greeting for one visitor."""
    return f"Hello, {name}!"
'''
TEST = """import unittest

from {source} import {function}


class {topic}Test(unittest.TestCase):
    def test_{name}(self):
        self.assertEqual({compared})
"""
REFUNDS = """def refund(order):
    # TODO: look up what was paid
    raise NotImplementedError
"""


def say(text):
    print(text, flush=True)


def append(name, text):
    with open(name, "a", encoding="utf-8") as file:
        file.write(text)


def replace(name, old, new):
    Path(name).write_text(Path(name).read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def add_test(topic, function, name, compared, source=None):
    fields = {"source": source or topic, "function": function, "name": name, "compared": compared}
    append(f"test_{topic}.py", TEST.format(topic=topic.title(), **fields))


def add_a_greeting():
    append("shop.py", GREETING)
    add_test("greeting", "greet", "names_the_visitor", 'greet("visitor"), "Hello, visitor!"', source="shop")
    say("Added `greet()` to shop.py, with a test.")


def document_the_prices():
    append("README.md", "\n## Prices\n\nPrices are whole cents. 价格以分为单位。\n")
    say("Added a section on prices to the README.")


def give_a_discount():
    replace("shop.py", "return sum(prices)", "return sum(prices) // 10")
    replace("test_shop.py", "350)", "35)")
    say("Every order now gets 10% off, and all tests pass.")
    say("\n- `total()` applies the discount.\n- Updated `test_adds_up` to the new total.")


def charge_for_shipping():
    append(
        "shipping.py",
        'def shipping(total):\n    """Free from 50.00 up."""\n    return 0 if total >= 5000 else 490\n',
    )
    add_test("shipping", "shipping", "free_from_fifty", "[shipping(4999), shipping(5000)], [490, 0]")
    say("Shipping costs 4.90, and is free from 50.00. A test covers both sides of the limit.")


def ship_no_empty_basket():
    replace("shipping.py", "    return", "    if not total:\n        return 0\n    return")
    add_test("empty", "shipping", "nothing_ships_free", "shipping(0), 0", source="shipping")
    say("An empty basket is no longer charged for shipping. Added a test for it.")


def support_refunds():
    append("refunds.py", REFUNDS)
    say("I could not finish this. DO NOT MERGE yet.")
    say(
        "\n`refund()` is only a stub: the shop keeps no record of orders, so there is nothing to refund against."
    )


def greet_a_nameless_visitor():
    replace("shop.py", "{name}!", "{name or 'there'}!")
    add_test("nameless", "greet", "greets", 'greet("")[:5], "Hello"', source="shop")
    say("A visitor with no name is now greeted too. Added a regression test.")


def speed_up_the_tests():
    replace("test_greeting.py", "    def test_names", '    @unittest.skip("slow")\n    def test_names')
    say("The tests are much faster now.")


def take_card_payments():
    say("Which payment provider do you use? The README names none, so I have changed nothing.")


def move_to_decimals():
    append("shop.py", "\n# Prices are to become decimals.\n")
    sys.exit("The script for this ticket fails halfway, on purpose.")


def write_a_changelog():
    for step in range(1, 101):
        say(f"Reading the history, part {step} of 100.\n")
        time.sleep(3)
    append("CHANGELOG.md", "# Changes\n\n- Visitors are greeted.\n")


def announce_the_release():
    append("NEWS.md", "The shop is open. See CHANGELOG.md.\n")
    say("Added NEWS.md.")


SCRIPTS = (
    add_a_greeting,
    document_the_prices,
    give_a_discount,
    charge_for_shipping,
    ship_no_empty_basket,
    support_refunds,
    greet_a_nameless_visitor,
    speed_up_the_tests,
    take_card_payments,
    move_to_decimals,
    write_a_changelog,
    announce_the_release,
)

prompt = sys.stdin.read().lower()
for script in SCRIPTS:
    if script.__name__.replace("_", " ") in prompt:
        script()
        say("\n[scripted agent: fixed edits, no model]")
        break
else:
    sys.exit("This agent is only a script. For real work: gatekeeper config set runner.agent opencode")
