"""The API's endpoints. Each is a coroutine, so that it runs on the loop that owns the stores."""

from __future__ import annotations

import sqlite3
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from pydantic.alias_generators import to_camel
from starlette.exceptions import HTTPException

from aeaccel.errors import InputError, RunError
from aeaccel.server import messages
from aeaccel.server.catalog import Catalog
from aeaccel.server.errors import ApiError, FailedPrecondition, NotFound, Unavailable
from aeaccel.server.experiment import Experiment
from aeaccel.server.gate import answer, refusal
from aeaccel.server.operations import new_operation, operation
from aeaccel.server.paging import Page
from aeaccel.server.policy import IDLE_LIMITS

M = TypeVar("M", bound=messages.Message)

COLLECTION = "projects/{project}/locations/{location}/collections/{collection}"
ENGINE = COLLECTION + "/engines/{engine}"
SESSION = ENGINE + "/sessions/{session}"
EXPERIMENT = SESSION + "/alphaEvolveExperiments/{experiment}"


@dataclass(frozen=True)
class Call:
    catalog: Catalog
    request: Request

    def name(self, template: str) -> str:
        return template.format_map(self.request.path_params)

    def body(self, kind: type[M]) -> M:
        return messages.parse(kind, self.request.scope["body"])

    @property
    def query(self) -> dict[str, str]:
        """A repeated parameter is a list with commas."""
        given = self.request.query_params
        return {to_camel(key): ",".join(given.getlist(key)) for key in given}

    @property
    def page(self) -> Page:
        return Page.read(self.query, self.request.scope["path"])

    @property
    def session(self) -> dict[str, Any]:
        return self.catalog.session(self.name(ENGINE), self.name("{session}"))

    @property
    def experiment(self) -> Experiment:
        return self.catalog.experiment(self.name(EXPERIMENT))


Handler = Callable[[Call], Awaitable[Any]]
_ROUTES: list[tuple[str, str, Handler]] = []


def route(method: str, template: str) -> Callable[[Handler], None]:
    return lambda handler: _ROUTES.append((method, template, handler))


@route("POST", EXPERIMENT + ":acquirePrograms")
async def acquire(call: Call) -> Any:
    experiment, name = call.experiment, call.name(EXPERIMENT)
    leases = experiment.acquire(call.body(messages.Acquire).desired_programs_count or 1)
    programs = [experiment.programs.show(name, held.program) | {"lockToken": held.token} for held in leases]
    return {"programs": programs} if programs else {}


@route("POST", EXPERIMENT + ":submitProgramsEvaluations")
async def submit(call: Call) -> Any:
    call.experiment.submit(call.body(messages.Submit).evaluation_submissions[0])
    return {}


@route("POST", EXPERIMENT + ":start")
async def start(call: Call) -> Any:
    call.body(messages.Envelope)
    call.experiment.check_start()
    call.catalog.run(call.experiment)
    return new_operation(call.experiment)


@route("POST", EXPERIMENT + ":resume")
async def resume(call: Call) -> Any:
    call.experiment.check_resume()
    call.catalog.run(call.experiment, call.body(messages.Resume).max_programs)
    return new_operation(call.experiment)


@route("POST", EXPERIMENT + ":stop")
async def stop(call: Call) -> Any:
    call.body(messages.Envelope)
    await call.experiment.stop()
    return new_operation(call.experiment)


@route("GET", EXPERIMENT + "/operations/{operation}")
async def get_operation(call: Call) -> Any:
    return operation(call.experiment, call.name("{operation}"))


@route("POST", EXPERIMENT + "/alphaEvolvePrograms")
async def create_program(call: Call) -> Any:
    id = call.experiment.add(call.body(messages.NewProgram))
    return call.experiment.programs.show(call.name(EXPERIMENT), id)


@route("GET", EXPERIMENT + "/alphaEvolvePrograms")
async def list_programs(call: Call) -> Any:
    return call.experiment.programs.page(call.name(EXPERIMENT), call.query)


@route("GET", EXPERIMENT + "/alphaEvolvePrograms/{program}")
async def get_program(call: Call) -> Any:
    programs = call.experiment.programs
    return programs.show(call.name(EXPERIMENT), programs.find(call.name("{program}")))


@route("GET", EXPERIMENT)
async def get_experiment(call: Call) -> Any:
    return call.experiment.show()


@route("DELETE", EXPERIMENT)
async def delete_experiment(call: Call) -> Any:
    await call.catalog.delete(call.experiment)
    return {}


@route("POST", SESSION + "/alphaEvolveExperiments")
async def create_experiment(call: Call) -> Any:
    return call.catalog.new_experiment(call.session["name"], call.body(messages.NewExperiment).config).show()


@route("GET", SESSION + "/alphaEvolveExperiments")
async def list_experiments(call: Call) -> Any:
    return call.page.of(
        "alphaEvolveExperiments", call.catalog.experiments(call.session["name"]), Experiment.show
    )


@route("GET", SESSION)
async def get_session(call: Call) -> Any:
    return call.session


@route("POST", ENGINE + "/sessions")
async def create_session(call: Call) -> Any:
    return call.catalog.new_session(call.name(ENGINE), call.body(messages.NewSession).display_name)


@route("POST", ENGINE + "/assistants/{assistant}:streamAssist")
async def stream_assist(call: Call) -> Any:
    """Google's library gets its session by talking to an assistant."""
    call.body(messages.Envelope)
    return [{"sessionInfo": {"session": call.catalog.new_session(call.name(ENGINE), None)["name"]}}]


@route("GET", ENGINE + "/sessions")
async def list_sessions(call: Call) -> Any:
    return call.page.of("sessions", call.catalog.sessions(call.name(ENGINE)), dict)


@route("GET", COLLECTION + "/engines")
async def list_engines(call: Call) -> Any:
    return call.page.of("engines", call.catalog.engines(call.name(COLLECTION)), dict)


def build_app(catalog: Catalog) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    for method, template, handler in _ROUTES:
        app.add_route(f"/v1alpha/{template}", _endpoint(catalog, handler), [method])
    app.add_exception_handler(HTTPException, _no_route)
    app.add_exception_handler(Exception, _fault)
    return app


def _endpoint(catalog: Catalog, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            if request.path_params["location"] not in IDLE_LIMITS:
                raise FailedPrecondition(f"the location is one of {', '.join(IDLE_LIMITS)}")
            return answer(await handler(Call(catalog, request)))
        except ApiError as error:
            return refusal(error)
        except (sqlite3.OperationalError, OSError, InputError, RunError) as error:
            return refusal(Unavailable(f"the server cannot use its folder: {error}"))

    return endpoint


async def _no_route(request: Request, _: Exception) -> Response:
    return refusal(NotFound(f"there is no {request.method} {request.scope['path']}"))


async def _fault(*_: object) -> Response:
    return refusal(ApiError("the server failed; its log has the cause"))
