from typing import Annotated

import typer

Scheduler = Annotated[str | None, typer.Option(help="Run on this Dask cluster.", metavar="ADDRESS")]
