"""Who may come in.

Every page lies under a secret path. No cookie is used, since a browser would send that to any port of the machine.
"""

import hmac
import time
from collections import deque
from typing import Any

from flask import Flask, Response, abort, redirect, render_template, request
from werkzeug.exceptions import SecurityError
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from metraz.reports.language import Language

# Any other name for this machine is another site's, which has pointed itself here.
OWN_HOSTS = ["127.0.0.1", "localhost"]
WRONG_PASSWORDS_A_MINUTE = 5
HEADERS = {
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}
POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: {images}; object-src 'none'; "
    "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)


def guard(app: Flask, image_origin: str = "") -> None:
    """Keeps other sites from using its pages, and its pages from using other sites."""
    app.config["TRUSTED_HOSTS"] = OWN_HOSTS

    @app.before_request
    def refuse_other_sites() -> None:
        if request.origin not in (None, request.host_url.rstrip("/")):
            abort(403)

    @app.errorhandler(SecurityError)
    def refuse_other_names(error: SecurityError) -> SecurityError:
        """With no page of ours around it."""
        return error

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS | {"Content-Security-Policy": POLICY.format(images=image_origin)})
        response.headers.setdefault("Cache-Control", "no-store")
        return response


def _door(secret: str, password: str | None) -> Flask:
    door = Flask(__name__, static_folder=None)
    door.config["MAX_CONTENT_LENGTH"] = 10_000
    guard(door)
    wrong_at: deque[float] = deque(maxlen=WRONG_PASSWORDS_A_MINUTE)

    def page(status: int, problem: str | None = None) -> tuple[str, int]:
        languages = [Language("pl"), Language("en")]
        return render_template("door.html", languages=languages, has_password=bool(password), problem=problem), status

    @door.errorhandler(404)
    @door.errorhandler(405)
    def closed(_error: Exception) -> tuple[str, int]:
        return page(403)

    @door.post("/")
    def enter() -> Any:
        if len(wrong_at) == wrong_at.maxlen and time.monotonic() - wrong_at[0] < 60:
            return page(429, "too_many")
        if password and hmac.compare_digest(request.form.get("password", "").encode(), password.encode()):
            return redirect(f"/{secret}/", 303)
        wrong_at.append(time.monotonic())
        return page(403, "wrong")

    return door


def behind_door(app: Flask, secret: str, password: str | None) -> Any:
    return DispatcherMiddleware(_door(secret, password), {f"/{secret}": app})
