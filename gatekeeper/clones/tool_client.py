"""The `gatekeeper` command as an agent has it: its MCP tools, for a shell.

This file is copied into the sandbox, where it has only the standard library.
"""

from __future__ import annotations

import argparse
import http.client
import json
import os
import re
import sys
from typing import Any
from urllib.parse import urlsplit

_TICKET = re.compile(r"[Tt]-\d+")


def main() -> int:
    parser, words = _parser(), sys.argv[1:]
    if words[:2] == ["ticket", "show"]:
        del words[1]
    if not words or words[0] in ("-h", "--help", "help"):
        parser.print_help()
        return 0
    named = (
        words.pop(1) if words[0] in ("check", "ticket") and words[1:] and _TICKET.fullmatch(words[1]) else ""
    )
    if named.upper() not in ("", os.environ["GATEKEEPER_TICKET"]):
        return _fail("in-sandbox", f"Only {os.environ['GATEKEEPER_TICKET']} can be reached from here.")
    if words[0] not in ("check", "ticket", "finish", "propose") or (words[0] == "ticket" and words[1:]):
        return _fail(
            "in-sandbox", f"That command is for people, outside the sandbox.\n\n{parser.format_help()}"
        )
    arguments = vars(parser.parse_args(words))
    name = arguments.pop("tool")
    for key in ("report", "body"):
        if arguments.get(key) == "-":
            arguments[key] = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    try:
        while (reply := _call(name, arguments)).get("result", {}).get("_meta", {}).get("gatekeeper/running"):
            print("Still running.", file=sys.stderr)
    except (OSError, http.client.HTTPException) as error:
        return _fail("no-tools", f"The gate's tools did not answer: {error}. Say so in your answer.")
    if "error" in reply:
        return _fail("no-tool", reply["error"]["message"])
    sys.stdout.buffer.write(f"{reply['result']['content'][0]['text']}\n".encode())
    return int(reply["result"]["isError"])


def _parser() -> argparse.ArgumentParser:
    about = "The gate's tools for this ticket. Your work is submitted when your run ends."
    parser = argparse.ArgumentParser("gatekeeper", description=about)
    tools = parser.add_subparsers(dest="tool", title="commands", metavar="COMMAND")
    check = tools.add_parser("check", help="[NAME]: run the checks on your files as the gate will")
    check.add_argument("name", nargs="?", help="only this check")
    tools.add_parser("ticket", help="read the ticket and its open comments")
    finish = tools.add_parser("finish", help="done|blocked|needs-input REPORT: give your report")
    finish.add_argument("status", help="done, blocked or needs-input")
    finish.add_argument("report", help="its text, or - for standard input")
    propose = tools.add_parser("propose", help="TITLE [BODY]: propose a follow-up ticket to a person")
    propose.add_argument("title")
    propose.add_argument("body", nargs="?", help="its text, or - for standard input")
    propose.add_argument("--independent", action="store_true", help="it need not wait for this ticket")
    return parser


def _call(name: str, arguments: dict[str, Any]) -> Any:
    url = urlsplit(os.environ["GATEKEEPER_TOOLS_URL"])
    params = {"name": name, "arguments": arguments}
    message = {"jsonrpc": "2.0", "id": f"command-{os.getpid()}", "method": "tools/call", "params": params}
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path, json.dumps(message), {"Content-Type": "application/json"})
    with connection.getresponse() as response:
        if response.status != http.HTTPStatus.OK:
            raise http.client.HTTPException(f"{response.status} {response.reason}")
        return json.load(response)


def _fail(code: str, message: str) -> int:
    print(f"gatekeeper: [{code}] {message}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
