"""Who may look and who may command. No cookie is used, so another site's page carries no authority."""

import hmac
import ipaddress
import secrets
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field
from starlette.datastructures import Headers

from covey.results.stored import load, save


class Tokens(BaseModel):
    format_version: Literal[1] = 1
    operator: str = Field(default_factory=secrets.token_urlsafe, min_length=16)
    viewer: str = Field(default_factory=secrets.token_urlsafe, min_length=16)


class Refused(Exception):
    def __init__(self, status: int, problem: str) -> None:
        self.status, self.problem = status, problem


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def tokens_in(folder: Path) -> Tokens:
    """Made once, so that a tablet stays in across a restart."""
    save(folder / "tokens.json", tokens := load(folder / "tokens.json", Tokens))
    return tokens


def may_command(headers: Headers, tokens: Tokens | None) -> bool:
    """Raises Refused if the request may not even look. With no `tokens`, we listen only on loopback."""
    host = headers.get("host", "")
    if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") or (
        "origin" in headers and headers["origin"].partition("://")[2] != host
    ):
        raise Refused(403, "Another site's page cannot use the console.")
    if tokens is None:
        # Another site can point its own name at this machine, but the browser still sends that name.
        if not is_loopback(_name_in(host)):
            raise Refused(403, "Open the console at 127.0.0.1 or localhost.")
        return True
    given = headers.get("authorization", "").removeprefix("Bearer ").encode()
    if hmac.compare_digest(given, tokens.operator.encode()):
        return True
    if hmac.compare_digest(given, tokens.viewer.encode()):
        return False
    raise Refused(401, "A token is needed. Open one of the links that the console printed.")


def _name_in(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
