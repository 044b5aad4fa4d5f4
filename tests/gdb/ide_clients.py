"""Clients for the two protocols that IDEs speak to gdb: gdb/MI and DAP."""

import json
import os
import re
import select
import subprocess
from typing import Any

from tests.support.tools import Argument

Message = dict[str, Any]
_STRING = r'"(?:[^"\\]|\\.)*"'


class Child:
    """A process on pipes. Reading fails, and does not hang, if it falls silent or ends."""

    def __init__(self, *command: Argument) -> None:
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        )
        self._unread = b""

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        with self.process:
            self.process.kill()

    def write(self, data: bytes) -> None:
        assert self.process.stdin is not None
        self.process.stdin.write(data)

    def read(self, pattern: bytes) -> re.Match[bytes]:
        """Consumes the output up to the end of the pattern's first match."""
        assert self.process.stdout is not None
        while (found := re.search(pattern, self._unread, re.S)) is None:
            assert select.select([self.process.stdout], [], [], 90)[0], self._unread
            more = os.read(self.process.stdout.fileno(), 65536)
            assert more, self._unread
            self._unread += more
        self._unread = self._unread[found.end() :]
        return found


def _parse_results(text: str) -> Message:
    """Turns `a="1",b=[c={d="2"}]` into JSON, dropping the names of a list's elements."""
    brackets, words = ["{"], []
    for token in re.findall(rf"{_STRING}|[\w-]+=|.", text):
        if token.startswith('"'):
            escaped = re.sub(r"\\(.)", lambda m: r"\033" if m[1] == "e" else m[0], token[1:-1])
            words.append(json.dumps(escaped.encode().decode("unicode_escape")))
        elif token.endswith("="):
            words.append(f'"{token[:-1]}":' if brackets[-1] == "{" else "")
        else:
            words.append(token)
            if token in "{[":
                brackets.append(token)
            elif token in "}]":
                brackets.pop()
    return dict(json.loads("{" + "".join(words) + "}"))


class MachineInterface(Child):
    def __init__(self, gdb: Argument) -> None:
        super().__init__(gdb, "-nx", "--interpreter=mi")
        self._token = 1000
        self._stops: list[Message] = []
        self.console = ""

    def _next_record(self) -> str:
        line = self.read(rb"([^\n]*)\n")[1].decode(errors="replace")
        if line.startswith("*stopped"):
            self._stops.append(_parse_results(line.partition(",")[2]))
        if line.startswith(("~", "@")):
            self.console += _parse_results("text=" + line[1:])["text"]
        return line

    def __call__(self, command: str, may_fail: bool = False) -> Message:
        self._token += 1
        self.write(f"{self._token}{command}\n".encode())
        while not (line := self._next_record()).startswith(f"{self._token}^"):
            pass
        outcome, _, results = line.partition(",")
        assert may_fail or not outcome.endswith("error"), f"{command}: {results}"
        return _parse_results(results)

    def stop(self) -> Message:
        while not self._stops:
            self._next_record()
        return self._stops.pop(0)


class Refused(Exception):
    """A DAP request has failed."""


class DebugAdapter(Child):
    def __init__(self, *command: Argument) -> None:
        super().__init__(*command)
        self.output = ""
        self._sequence = 0
        self._received: list[Message] = []

    def _take(self, key: str, value: object) -> Message:
        while not (found := [each for each in self._received if each.get(key) == value]):
            size = self.read(rb"Content-Length: (\d+)\r\n\r\n")[1]
            self._received.append(json.loads(self.read(rb".{%s}" % size)[0]))
            if self._received[-1].get("event") == "output":
                self.output += self._received[-1]["body"]["output"]
        self._received.remove(found[0])
        if not found[0].get("success", True):
            raise Refused(found[0]["message"])
        return dict(found[0].get("body", {}))

    def has_unread(self, event: str) -> bool:
        return any(each.get("event") == event for each in self._received)

    def send(self, command: str, **arguments: object) -> int:
        self._sequence += 1
        request = {"seq": self._sequence, "type": "request", "command": command}
        body = json.dumps({**request, "arguments": arguments}).encode()
        self.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        return self._sequence

    def response(self, request: int) -> Message:
        return self._take("request_seq", request)

    def event(self, name: str) -> Message:
        return self._take("event", name)

    def __call__(self, command: str, **arguments: object) -> Message:
        return self.response(self.send(command, **arguments))
