"""`upwell export`. Each kind of export adds its own command."""

import typer

app = typer.Typer(help="Write files for other programs.", no_args_is_help=True)
