"""Control characters in the user's text never reach the terminal."""

import json
import subprocess
import sys
import unicodedata

import pytest
from studies import noise, saved_study, with_outcome

from riskpipe import UserError
from riskpipe.console import printable

NAME = "dose\x1b[2J\x07\x9b\u202e"


def controls(text):
    return {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} - {"\n"}


def output_of(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True)
    return (done.stdout + done.stderr).decode().replace("\r\n", "\n")


def test_controls_are_spelled_out_and_other_text_is_kept():
    assert json.loads(f'"{printable(NAME + chr(13))}"') == NAME + "\r"
    assert not controls(printable(NAME) + str(UserError(NAME)))
    ordinary = "µg/m² שלום می\u200cخواهم\n\t"
    assert printable(ordinary) == ordinary


@pytest.mark.parametrize(
    "fault",
    [
        "print(name)",
        "raise KeyError(name) from ValueError(name)",
        "raise OSError(2, 'No such file', name)",
        "import warnings; warnings.warn(name)",
        "from riskpipe.runner.progress import Progress; Progress(1, True).say(name)",
    ],
)
def test_every_way_out_is_guarded(fault):
    program = f"from riskpipe.commands import cli\nname = {NAME!a}\ndef app(**_): {fault}\n"
    program += "cli.app = app\ncli.main()"
    text = output_of("-c", program)
    assert r"dose\u001b[2J" in text
    assert not controls(text)


def test_a_finding_and_a_mistyped_option_are_shown_safely(tmp_path):
    frame = noise(0, 300, 4)
    path = saved_study(tmp_path, with_outcome(frame, 1.2 * frame.x00 - 1).rename(columns={"x00": NAME}))
    for arguments in (["run", path, "--workers", 1], ["run", path, NAME]):
        text = output_of("-m", "riskpipe", *arguments)
        assert "dose" in text
        assert not controls(text)
