"""The man pages and the shell's completion, held against each command's --help."""

import os
import re
import shlex
import subprocess

import pytest
from conftest import PROGRAM


def output(*call, **options):
    done = subprocess.run(list(map(str, call)), capture_output=True, text=True, timeout=60, check=True, **options)
    assert done.stderr == ""
    return done.stdout


def section(text, heading):
    return text.split(f"\n{heading}:\n")[1].split("\n\n")[0]


def options_in(help_text):
    names = re.findall(r"^  (-\S+)", section(help_text, "Options"), re.MULTILINE)
    return {name for both in names for name in both.split(",")}


@pytest.fixture(scope="module")
def helps():
    commands = re.findall(r"^  (\S+)", section(output(PROGRAM, "--help"), "Subcommands"), re.MULTILINE)
    assert {"serve", "reco", "completion"} <= set(commands)
    return {command: output(PROGRAM, command, "--help") for command in commands}


@pytest.fixture(scope="module")
def complete(tmp_path_factory):
    """What bash is offered when Tab follows a line."""
    script = tmp_path_factory.mktemp("completion") / "tpctrack"
    script.write_text(output(PROGRAM, "completion"))

    def offers(line):
        words = ["tpctrack", *line.split(" ")]
        call = f"""source {shlex.quote(str(script))}
                   COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
                   $(complete -p tpctrack | grep -oP '^complete -o default -F \\K\\S+')
                   echo "${{COMPREPLY[*]}}" """
        return set(output("bash", "-c", call).split())

    return offers


def test_every_command_and_option_is_completed(helps, complete):
    assert complete("") == {*helps, "--help", "--version"}
    for command, help_text in helps.items():
        assert complete(f"{command} -") == options_in(help_text)


@pytest.mark.parametrize("line, offers", [
    ("rec", {"reco", "record"}),
    ("reco events.tpc --compress --outp", {"--output"}),
    ("serve --role ", {"whole", "slices", "merge"}),
    ("ctl --json re", {"resume", "reload"}),
    # With no offer, bash completes a file's name.
    ("ctl --to ", set()),
    ("reco ", set()),
    ("reco -o ", set()),
    ("nonsense -", set()),
])
def test_completion_follows_what_was_typed(complete, line, offers):
    assert complete(line) == offers


def test_the_man_pages_say_what_help_says(helps, tmp_path):
    output(PROGRAM, "man-pages", tmp_path / "man1")

    def shown(name):
        return output("man", "--warnings", "-M", tmp_path, name, env={**os.environ, "MANWIDTH": "1000"})

    assert set(re.findall(r"^ +tpctrack-(\S+)\(1\)$", shown("tpctrack"), re.MULTILINE)) == set(helps)
    for command, help_text in helps.items():
        page = shown(f"tpctrack-{command}")
        terms = re.findall(r"^ {7}(-\w, )?(--[\w-]+)", page.split("\nOPTIONS\n")[1], re.MULTILINE)
        assert {name.strip(", ") for both in terms for name in both if name} == options_in(help_text)
        details, example = help_text.split("\nOptions:\n")[1].split("\n\n", 1)[1].split("Example:")
        for text in details, example:
            assert " ".join(text.split()) in " ".join(page.split())
    assert "The default is 10." in shown("tpctrack-simulate")
