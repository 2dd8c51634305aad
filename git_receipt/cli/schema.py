"""`git receipt schema`."""

import codecs
from typing import BinaryIO

import click

from git_receipt.cli.output import say
from git_receipt.evidence import canonical
from git_receipt.report import schemas


@click.command()
@click.argument("name", type=click.Choice(list(schemas.TYPES)), default="manifest")
@click.option(
    "--check", type=click.File("rb"), metavar="FILE", help="Validate this JSON file against the schema."
)
@click.pass_context
def command(ctx: click.Context, name: str, check: BinaryIO | None) -> None:
    """Print the JSON Schema of a stored document, or of a command's --json output. By default, the manifest's."""
    if check is None:
        click.echo(schemas.text(name), nl=False)
        return
    import jsonschema

    document = canonical.parse(check.read().removeprefix(codecs.BOM_UTF8), object, check.name)
    problem = jsonschema.exceptions.best_match(
        jsonschema.Draft202012Validator(schemas.schema(name)).iter_errors(document)
    )
    say(f"{problem.json_path}: {problem.message[:300]}" if problem else "Valid.")
    ctx.exit(1 if problem else 0)
