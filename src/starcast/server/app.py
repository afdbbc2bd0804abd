"""The routes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from importlib.resources import files
from typing import Annotated, Any

from fastapi import FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from starcast.errors import InputError
from starcast.server import answers, schemas
from starcast.server.access import Access
from starcast.server.batching import Batcher, can_share
from starcast.server.gates import PUBLIC, BoundedRoute, Gate
from starcast.server.watching import WatchedModel

_WORKERS = 4  # Bounds the memory that requests in progress can take.
_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}


def create_app(model: WatchedModel, access: Access) -> FastAPI:
    # FastAPI's own documentation pages are off, because they load scripts from elsewhere.
    app = FastAPI(
        title="starcast",
        summary="Predicted stars, recommendations and their reasons.",
        version=version("starcast"),
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={InputError: _bad_input, RequestValidationError: _bad_shape},
    )
    app.router.route_class = BoundedRoute
    app.add_middleware(Gate, access=access)
    _add_api(app, model)
    for path, (name, kind) in _PAGE.items():
        app.add_route(path, _file(name, kind), include_in_schema=False)
    if access.token:
        _declare_token(app.openapi())
    return app


def _add_api(app: FastAPI, model: WatchedModel) -> None:
    workers = ThreadPoolExecutor(_WORKERS, "starcast-requests")
    batchers = {wanted: Batcher(model, wanted) for wanted in (False, True)}
    of_get, of_post = schemas.problems(400, 401, 422), schemas.problems(400, 401, 413, 415, 422)

    async def ask(answer: Callable[..., answers.Answer], *question: Any) -> Response:
        """Off the event loop, which stays free for /health and for small requests."""
        loop = asyncio.get_running_loop()
        work = loop.run_in_executor(workers, answers.as_json, answer, model.predictor, *question)
        return Response(await work, media_type="application/json")

    @app.post("/predict", response_model=schemas.Predictions, responses=of_post)
    async def predict(question: schemas.PredictQuestion) -> Response:
        """The stars for each pair, in order."""
        if can_share(question) and (
            found := await batchers[question.probabilities].answer(question)
        ):
            return Response(found, media_type="application/json")
        return await ask(answers.predict, question)

    @app.post("/recommend", response_model=schemas.Recommendations, responses=of_post)
    async def recommend(question: schemas.RecommendQuestion) -> Response:
        """The best items for a user or a visitor, best first."""
        return await ask(answers.recommend, question)

    @app.post("/explain", response_model=schemas.Reasons, responses=of_post)
    async def explain(question: schemas.ExplainQuestion) -> Response:
        """One prediction as parts that add up to it."""
        return await ask(answers.explain, question)

    @app.get("/search", response_model=schemas.Items, responses=of_get)
    async def search(
        q: Annotated[str, Query(max_length=schemas.MOST_CHARACTERS)] = "",
        n: Annotated[int, Query(ge=1, le=schemas.MOST_LISTED)] = 10,
    ) -> Response:
        """Items whose name holds every word of `q`. Without `q`, the most rated."""
        return await ask(answers.search, q, n)

    @app.get("/model", response_model=schemas.Description, responses=of_get)
    async def describe() -> Response:
        """The scale, the categories and the size of the model being served."""
        return await ask(answers.describe)

    @app.get("/health")
    async def health() -> schemas.Health:
        """Answers only once the model is warmed up."""
        return schemas.Health(status="ready", generation=model.generation, stale=model.is_stale)


def _file(name: str, kind: str) -> Callable[[Request], Any]:
    content = (files("starcast.server") / "page" / name).read_bytes()

    async def send(request: Request) -> Response:
        return Response(content, media_type=kind)

    return send


def _declare_token(description: dict[str, Any]) -> None:
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path in description["paths"].keys() - PUBLIC:
        for operation in description["paths"][path].values():
            operation["security"] = [{"token": []}]


async def _bad_input(request: Request, error: InputError) -> Response:
    return JSONResponse({"detail": str(error)}, 422)


async def _bad_shape(request: Request, error: RequestValidationError) -> Response:
    """The first few faults, in words, without the input that FastAPI would echo."""
    faults = (f"{'.'.join(map(str, e['loc']))[:200]}: {e['msg']}." for e in error.errors()[:3])
    return JSONResponse({"detail": " ".join(faults)}, 422)
