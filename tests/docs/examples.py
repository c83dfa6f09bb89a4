"""The fenced examples of a page. Run as a program, it runs them in the current folder."""

import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

_FENCE = re.compile(
    r'(?:<!-- not run: (?P<excuse>.+) -->\n+)?^```(?P<language>\w*)(?: title="(?P<file>.+)")?\n'
    r"(?P<text>(?s:.*?))^```$",
    re.MULTILINE,
)
DOCUMENTED_SERVER = "http://127.0.0.1:8000/v1"


@dataclass
class Example:
    excuse: str | None
    language: str
    file: str | None
    text: str

    def commands(self):
        """The arguments of each `butfor` command."""
        lines = self.text.replace("\\\n", " ").splitlines() if self.language == "sh" else []
        return [
            shlex.split(line, comments=True)[1:] for line in lines if line.startswith("butfor ")
        ]


def examples(text):
    return [Example(**match.groupdict()) for match in _FENCE.finditer(text)]


def run(page, server):
    from butfor._cli.app import main

    namespace = vars(sys.modules["__main__"])
    for example in examples(page.read_text(encoding="utf-8").replace(DOCUMENTED_SERVER, server)):
        if example.excuse:
            continue
        if example.file:
            Path(example.file).write_text(example.text, encoding="utf-8")
        elif example.language == "python":
            exec(compile(example.text, str(page), "exec"), namespace)
        for arguments in example.commands():
            try:
                main(arguments)
            except SystemExit as stop:
                assert not stop.code, f"Exit status {stop.code}: butfor {shlex.join(arguments)}"


if __name__ == "__main__":
    page, server = Path(sys.argv[1]), sys.argv[2]
    # The examples get a main module of their own, as in a user's script.
    sys.modules["examples"], sys.modules["__main__"] = (
        sys.modules["__main__"],
        type(sys)("__main__"),
    )
    run(page, server)
