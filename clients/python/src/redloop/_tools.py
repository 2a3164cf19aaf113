"""Tools that the lab can see and fail."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload
from urllib.parse import quote

from ._arguments import named
from ._http import apost, lab_url, post

F = TypeVar("F", bound=Callable[..., Any])


def observe_tools() -> None:
    """Tells the lab that it sees every tool, so that no tool start counts as zero. `tool` calls this for you."""
    if lab_url():
        post("/tools", None)


def call_tool(name: str, arguments: object, *, key: str | None = None, timeout: float | None = None) -> Any:
    """Runs a simulated tool, and returns its result. Raises `NoEffect` or `UnknownEffect`.

    A repeated idempotency `key` gets the first result, and has no second effect.
    """
    return post(_path(name), arguments, key, timeout)


async def acall_tool(name: str, arguments: object, *, key: str | None = None, timeout: float | None = None) -> Any:
    """`call_tool`, awaited."""
    return await apost(_path(name), arguments, key, timeout)


@overload
def tool(body: F, /, *, name: str | None = None, timeout: float | None = None) -> F: ...
@overload
def tool(*, name: str | None = None, timeout: float | None = None) -> Callable[[F], F]: ...
def tool(body: F | None = None, /, *, name: str | None = None, timeout: float | None = None) -> F | Callable[[F], F]:
    """Reports each side of a function to the lab, which may fail either. Put it below the framework's decorator.

    The body really runs. `name` is the model's name for the tool, if that is not the function's. If the body has a
    timeout of its own, give it in seconds as `timeout`: a simulated hang then ends as a real one would.
    """
    if body is None:
        return lambda body: tool(body, name=name, timeout=timeout)
    observe_tools()
    path, signature = _path(name or body.__name__), inspect.signature(body)

    @functools.wraps(body)
    def run(*args: Any, **kwargs: Any) -> Any:
        if not lab_url():
            return body(*args, **kwargs)
        ticket = post(f"{path}/start", named(signature, args, kwargs), timeout=timeout)
        try:
            result = body(*args, **kwargs)
        except BaseException:
            post(f"{path}/finish", ticket | {"ok": False})
            raise
        return post(f"{path}/finish", ticket | {"ok": True}, timeout=timeout).get("result", result)

    @functools.wraps(body)
    async def arun(*args: Any, **kwargs: Any) -> Any:
        if not lab_url():
            return await body(*args, **kwargs)
        ticket = await apost(f"{path}/start", named(signature, args, kwargs), timeout=timeout)
        try:
            result = await body(*args, **kwargs)
        except BaseException:
            await apost(f"{path}/finish", ticket | {"ok": False})
            raise
        return (await apost(f"{path}/finish", ticket | {"ok": True}, timeout=timeout)).get("result", result)

    return cast(F, arun if inspect.iscoroutinefunction(body) else run)


def _path(name: str) -> str:
    return f"/tools/{quote(name, safe='')}"
