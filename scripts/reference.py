"""Writes docs/api.md and docs/commands.md from the code's own descriptions: python scripts/reference.py"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

import click

import tubeulator
from tubeulator.cli import cli
from tubeulator.training.own_loop import Trainable

DOCS = Path(__file__).parent.parent / "docs"
GENERATED = "<!-- Written by scripts/reference.py. Change the descriptions in the code, and run it again. -->"

# The members that later releases keep working. The others serve the app and the command.
MEMBERS = {
    "Router": """load routes explain score route_many options matrix flows draw_routes fit parts without probe trainable
        cost lesson embeddings split_of journey search""",
    "Route": "stations minutes changes probability draws quicker_walk legs steps directions to_dict",
    "Explanation": """routes references retried first_attempt table hypotheses candidates options states attention
        disruption_attention wave rounds map tree save""",
    "Flows": """summary notes impact against hops pairs stations lines stretches relieved_lines users rank_closures
        riders hourly fullest fuller fullness legs error errors left_out map save""",
    "Proposal": "named station line extend stop frequency capacity save",
    "Diagram": "kind stations tracks map save",
    "Decoder": "project_stations start advance score encode_journeys start_in_context score_in_context advance_along",
    "Rules": "begin options follows_prefix move detokenise encode describe path dead_ends",
    "Trainable": "pairs sample log_probability save",
}
GROUPS = {
    "Routing": "Router Route Explanation",
    "Passengers and proposals": "Flows fit_passengers Proposal",
    "Training and measuring": "train Cost Trainable evaluate outcomes by_width compare runs experiment",
    "Diagrams": "diagram Diagram",
    "Writing a decoder": """register_decoder Decoder DecoderState Scores Context DisruptionEmbedding Abilities Rules
        StationRules Progress Reason Detokenised""",
}


def api_page() -> str:
    public = {name: getattr(tubeulator, name) for name in tubeulator.__all__} | {"Trainable": Trainable}
    blocks = [
        "# Library reference",
        GENERATED,
        "These are the docstrings of the public calls, which `help()` also shows. [The library](library.md) has an"
        " example and the columns of the results, and [the glossary](glossary.md) explains the terms.",
        " · ".join(f"[{group}](#{group.lower().replace(' ', '-')})" for group in GROUPS),
    ]
    for group, names in GROUPS.items():
        blocks.append(f"## {group}")
        for name in names.split():
            thing = public.pop(name)
            blocks += _entry("###", name, thing)
            for member in MEMBERS.get(name, "").split():
                blocks += _entry("####", f"{name}.{member}", getattr(thing, member))
    if unlisted := [name for name, thing in public.items() if not issubclass(thing, BaseException)]:
        raise ValueError(f"Add {unlisted} to a group.")
    rows = [[f"`{name}`", inspect.getdoc(thing)] for name, thing in public.items()]
    return "\n\n".join([*blocks, "## Errors and warnings", _table(["Name", "Meaning"], rows)]) + "\n"


def _entry(level: str, name: str, thing: object) -> Iterator[str]:
    yield f"{level} `{name}`"
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        given = [each for each in inspect.signature(thing).parameters.values() if each.name != "self"]
        plain = str(inspect.Signature([each.replace(annotation=each.empty) for each in given]))
        plain = re.sub(r"<function .+?>", "...", plain)  # a default callback would show its address
        yield f"`{name.rpartition('.')[2]}{plain}`"
    words = thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)
    if not words or words.startswith(f"{name}("):  # a dataclass with no docstring gives its fields instead
        raise ValueError(f"{name} has no docstring.")
    yield from map(_markdown, inspect.cleandoc(words).split("\n\n"))


def _markdown(paragraph: str) -> str:
    """A docstring's paragraph is a list of arguments, an indented example, or prose."""
    body = textwrap.dedent(paragraph.removeprefix("Args:\n"))
    if paragraph.startswith("Args:") or re.match(r"[a-z_]+: ", body):
        arguments = [" ".join(each.split()).partition(": ") for each in re.split(r"\n(?=\S)", body)]
        return "\n".join(f"- `{name}`: {meaning}" for name, _, meaning in arguments)
    return f"```python\n{body}\n```" if paragraph.startswith(" ") else " ".join(paragraph.split())


def commands_page() -> str:
    """The options that decide a search are the same wherever they appear, so they are listed once."""
    shared = {row[0]: row for row in _options(cli.commands["route"]) if row in _options(cli.commands["compare"])}
    blocks = [
        "# Command reference",
        GENERATED,
        "This is what `--help` says of each command. [The command line](cli.md) explains how to install it, the names"
        " of the models, and the files that it reads. This option goes before the command:",
        _table(["Option", "Meaning"], _options(cli)),
    ]
    for name, command in cli.commands.items():
        arguments = [each.metavar or each.name.upper() for each in command.params if isinstance(each, click.Argument)]
        rows = _options(command)
        common = [row for row in rows if row in shared.values()]
        blocks += [f"## {name}", f"`{' '.join(['tubeulator', name, *arguments, '[OPTIONS]'])}`", command.help]
        blocks.append(_table(["Option", "Meaning"], [row for row in rows if row not in common]))
        if len(common) == len(shared):
            blocks.append("It also takes all the [shared options](#shared-options).")
        elif common:
            flags = ", ".join(f"`{flag}`" for row in common for flag in re.findall(r"--[\w-]+", row[0]))
            blocks.append(f"Of the [shared options](#shared-options), it takes {flags}.")
    return "\n\n".join([*blocks, "## Shared options", _table(["Option", "Meaning"], list(shared.values()))]) + "\n"


def _options(command: click.Command) -> list[list[str]]:
    context = click.Context(command)
    records = [each.get_help_record(context) for each in command.params if isinstance(each, click.Option)]
    return [[f"`{flags}`", " ".join(meaning.split())] for flags, meaning in filter(None, records)]


def _table(headings: list[str], rows: list[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), "utf-8")
