"""`covey tell`: the console's operations, from the command line."""

import json
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, urlsplit

import typer

from uav_core.errors import InputError, RunError

PATIENCE_S = 300.0


def tell(
    operation: Annotated[str | None, typer.Argument(help="Leave it out for a list.")] = None,
    arguments: Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...")] = None,
    url: Annotated[
        str, typer.Option(envvar="COVEY_CONSOLE", help="As the console printed it.")
    ] = "http://127.0.0.1:8642/",
) -> None:
    """Give a running console an operation, or read its state. Prints JSON."""
    arguments = arguments or []
    if operation is None:
        print("state [PART]...\n    Read the state.\nimport FILE...\n    Import files.")
        print("export FILE.zip\n    Save the export.")
        api = json.loads(ask(url, "GET", "openapi.json"))
        for path, methods in api["paths"].items():
            if post := methods.get("post"):
                keys = api["components"]["schemas"][name := path.rpartition("/")[2]]["properties"]
                print(" ".join([name, *(f"{key}=" for key in keys)]), post["description"], sep="\n    ")
    elif operation == "state":
        state = json.loads(ask(url, "GET", "state"))
        if unknown := set(arguments) - set(state):
            raise InputError(f"The state has no part {min(unknown)}. It has {', '.join(state)}.")
        print(json.dumps({part: state[part] for part in arguments or ("session", "fleet", "alarms")}))
    elif operation in ("import", "export"):
        if not arguments:
            raise InputError(f"Name a file to {operation}.")
        for path in map(Path, arguments):
            try:
                if operation == "export":
                    path.write_bytes(ask(url, "GET", "export"))
                    continue
                with path.open("rb") as file:
                    print(ask(url, "PUT", f"files/{quote(path.name)}", file, path.stat().st_size).decode())
            except OSError as error:
                raise InputError(f"{path}: {error.strerror}. Check the name and the folder.") from None
    else:
        body = json.dumps(_nested(arguments)).encode()
        print(ask(url, "POST", quote(operation, safe=""), body, len(body)).decode())


def _nested(arguments: list[str]) -> dict[str, Any]:
    """A value that is not JSON is text, and a dot in a key goes a level down."""
    nested: dict[str, Any] = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if not equals:
            raise InputError(f"{argument}: not of the form KEY=VALUE. Write it like action=hold.")
        group, _, name = key.rpartition(".")
        try:
            value = json.loads(text)
        except ValueError:
            value = text
        (nested.setdefault(group, {}) if group else nested)[name] = value
    return nested


def ask(url: str, method: str, path: str, body: Any = None, length: int = 0) -> bytes:
    import http.client

    headers = {"content-type": "application/json", "content-length": str(length)}
    try:
        parts = urlsplit(url)
        headers["authorization"] = f"Bearer {parts.fragment.removeprefix('token=') or '-'}"
        connection = http.client.HTTPConnection(parts.hostname or "", parts.port, PATIENCE_S)
        connection.request(method, f"/api/{path}", body, headers)
        content = (response := connection.getresponse()).read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        where = url.partition("#")[0]
        raise RunError(f"No console answered at {where} ({error}). Start one, or give its --url.") from None
    if response.status in (404, 405):
        raise InputError(f"There is no operation {path}. Run `covey tell` for a list.")
    if response.status >= 400:
        raise (
            InputError(*json.loads(content)["problems"])
            if response.status != 500
            else RunError("The console failed.")
        )
    return content
