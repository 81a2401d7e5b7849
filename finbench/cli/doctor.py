"""finbench doctor"""

import os

import typer

from finbench.cli.flags import AsJson


def doctor(as_json: AsJson = False) -> None:
    """Say which sandbox works here, and how to get one."""
    import asyncio

    from finbench.harness.models.catalogue import PROVIDERS
    from finbench.harness.sandbox import diagnose, library_versions
    from finbench.settings import load_settings
    from finbench.terminal.output import paragraph, print_json, say

    variables = {provider.key_variable for provider in PROVIDERS.values()}
    variables |= {model.key_variable for model in load_settings().models.values()}
    keys = sorted(filter(os.environ.get, variables))
    sandboxes = asyncio.run(diagnose())
    chosen = next((sandbox.name for sandbox in sandboxes if sandbox.works), None)
    if as_json:
        print_json({"sandbox": chosen, "sandboxes": sandboxes, "libraries": library_versions(), "keys": keys})
    else:
        for sandbox in sandboxes:
            say(f"{sandbox.name}: {'works' if sandbox.works else 'not available'}", "bold")
            lacks = [f"lacks: {lack}" for lack in sandbox.lacks if sandbox.works]
            for line in filter(None, (sandbox.detail, sandbox.remedy, *lacks)):
                paragraph(line, indent=2)
        say()
        say(f"Execution tracks will use {chosen}." if chosen else "No sandbox works here: only text tracks can run.")
        paragraph(f"Libraries: {', '.join(f'{name} {version}' for name, version in library_versions().items())}.")
        paragraph(f"Keys set: {', '.join(keys) or 'none'}.")
    raise typer.Exit(0 if chosen else 1)
