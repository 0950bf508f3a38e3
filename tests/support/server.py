"""The real server on a loopback port, behind a middleware that injects faults."""

import json
import threading
import time
from collections import Counter
from contextlib import contextmanager

from starlette.responses import Response

from crowdops.web.server import listen, make_server


def fault(kind, message, status=400, **more):
    return Response(json.dumps({"__type": kind, "Message": message, **more}), status)


REFUSALS = {
    "throttle": fault("ThrottlingException", "Rate exceeded"),
    "lose_request": Response("Bad gateway", 502),
    "unavailable": fault("ServiceFault", "Try again", 503),
    "no_funds": fault(
        "RequestError", "Insufficient funds", TurkErrorCode="AWS.MechanicalTurk.InsufficientFunds"
    ),
    "refuse": fault(
        "RequestError", "Not on this account", TurkErrorCode="AWS.MechanicalTurk.PermissionDenied"
    ),
}
AFTER_EFFECT = ("lose_reply", "cut_reply")


class Faults:
    """`rule(operation, nth)` gives a name from REFUSALS or AFTER_EFFECT, or a function to call after."""

    refusals = REFUSALS

    def __init__(self, app):
        self.app, self.calls = app, Counter()
        self.clear()

    def clear(self):
        self.rule = lambda operation, nth: None
        self.calls.clear()

    def on(self, operation, nths, name):
        self.calls.clear()
        self.rule = lambda asked, nth: name if asked == operation and nth in nths else None

    def operation_of(self, scope):
        return dict(scope.get("headers", ())).get(b"x-amz-target", b"").decode().rpartition(".")[2]

    async def __call__(self, scope, receive, send):
        if not (operation := self.operation_of(scope)):
            return await self.app(scope, receive, send)
        self.calls[operation] += 1
        chosen = self.rule(operation, self.calls[operation])
        if chosen is None or chosen in self.refusals:
            return await self.refusals.get(chosen, self.app)(scope, receive, send)

        async def discard(message):
            pass

        await self.app(scope, receive, discard)
        if callable(chosen):
            chosen()
        if chosen == "cut_reply":  # the server hangs up when less comes than was promised
            return await send(
                {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"99")]}
            )
        return await Response("Gateway timeout", 504)(scope, receive, send)


@contextmanager
def serving(app):
    """Yields the address."""
    server = make_server(app)
    server.config.log_level = "critical"
    server.config.configure_logging()
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started and thread.is_alive():
            time.sleep(0.005)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = server.force_exit = True
            thread.join()
