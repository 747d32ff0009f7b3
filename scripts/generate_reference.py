"""Generate docs/cli-reference.md and docs/python-reference.md from the commands and the docstrings."""

import inspect
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from hdloom.cli.main import main
from hdloom.support.atomic_write import write_atomically

DOCS_DIRECTORY = Path(__file__).parents[1] / "docs"
_HELP_WIDTH = 110
_GENERATED_NOTICE = "`scripts/generate_reference.py` generates this page from the source."
# The stable API. A class is followed by its documented members.
_PYTHON_API = {
    "hdloom": [
        "TrainableHD fit partial_fit predict predict_proba transform",
        "Model load save predict predict_proba scores codes quantise update with_prototypes "
        "from_arrays input_names",
        "Accelerator load predict scores codes sums counters close",
        "HdloomError",
    ],
    "hdloom.exploration": ["explore", "fastest_reaching"],
    "hdloom.float_model": ["FloatModel of agreement"],
    "hdloom.taste": ["open_catalogue", "read_profile", "recommend", "explain", "Profile add"],
    "hdloom.core.config": ["Config"],
    "hdloom.core.model_image": ["pack_model"],
}


def render_commands(command: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    """Yield a section with the `--help` of `command`, then those of its subcommands."""
    context = click.Context(command, parent, name, terminal_width=_HELP_WIDTH, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for subcommand_name in command.list_commands(context):
            yield from render_commands(command.commands[subcommand_name], subcommand_name, context)


def format_signature(member: Any) -> str:
    """Return the parameter list of `member` without annotations or `self`, or "" if it has none."""
    if not callable(member) or (inspect.isclass(member) and issubclass(member, Exception)):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(member).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def render_member(heading: str, name: str, member: Any) -> str:
    """Return a section with the signature and the docstring of `member`."""
    return f"{heading} {name}\n\n```text\n{name}{format_signature(member)}\n\n{inspect.getdoc(member)}\n```"


def render_python_api() -> Iterator[str]:
    """Yield a section for each module, class, function and method of the stable API."""
    for module_name, entries in _PYTHON_API.items():
        yield f"## {module_name}"
        for name, *member_names in map(str.split, entries):
            owner = getattr(import_module(module_name), name)
            yield render_member("###", name, owner)
            for member_name in member_names:
                yield render_member("####", f"{name}.{member_name}", getattr(owner, member_name))


def render_pages() -> dict[Path, str]:
    """Return the text of each reference page, by path."""
    pages = {
        "cli-reference.md": [
            "# Command-line reference",
            _GENERATED_NOTICE,
            *render_commands(main, "hdloom", None),
        ],
        "python-reference.md": ["# Python reference", _GENERATED_NOTICE, *render_python_api()],
    }
    return {DOCS_DIRECTORY / name: "\n\n".join(sections) + "\n" for name, sections in pages.items()}


if __name__ == "__main__":
    for path, text in render_pages().items():
        write_atomically(path, text.encode())
