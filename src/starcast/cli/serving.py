"""`starcast serve`."""

from typing import Annotated

from cyclopts import validators

from starcast.cli.options import ModelFile, option


def serve(
    model: ModelFile,
    /,
    *,
    host: Annotated[str, option("Beyond loopback, set STARCAST_TOKEN.", "ADDRESS")] = "127.0.0.1",
    port: Annotated[
        int, option("0 takes any free one.", "N", validator=validators.Number(gte=0, lte=65535))
    ] = 8000,
) -> None:
    """Serve a model over HTTP, with a page to try it in.

    The server switches to the new model whenever the file is replaced.

    Example:
      starcast serve city.starcast --port 8080
    """
    from starcast import server

    server.serve(model, host=host, port=port)
