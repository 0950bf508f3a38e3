"""The simulated Prolific's REST API, written from the published spec and help pages."""

import math
import re
from decimal import Decimal

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from crowdops import clock
from tests.prolific.world import FILTERS, new_id, stamp
from tests.support.server import Faults

ROUTES = {
    ("GET", "projects/{project_id}/"): "get_project",
    ("GET", "projects/{project_id}/studies/"): "list_studies",
    ("GET", "workspaces/{workspace_id}/balance/"): "balance",
    ("GET", "filters/"): "filters",
    ("POST", "study-cost-calculator/"): "calculate",
    ("POST", "studies/"): "create_study",
    ("GET", "studies/{id}/"): "get_study",
    ("PATCH", "studies/{id}/"): "change_study",
    ("DELETE", "studies/{id}/"): "delete_study",
    ("POST", "studies/{id}/transition/"): "move_study",
    ("GET", "studies/{id}/cost/"): "cost",
    ("GET", "submissions/"): "list_submissions",
    ("POST", "submissions/bonus-payments/"): "set_up_bonus",
    ("POST", "bulk-bonus-payments/{id}/pay/"): "pay_bonus",
    ("GET", "submissions/{id}/"): "get_submission",
    ("POST", "submissions/{id}/transition/"): "move_submission",
    ("POST", "submissions/{id}/request-return/"): "request_return",
    ("GET", "participant-groups/"): "list_groups",
    ("POST", "participant-groups/"): "create_group",
    ("GET", "participant-groups/{id}/participants/"): "list_members",
    ("POST", "participant-groups/{id}/participants/"): "add_members",
    ("DELETE", "participant-groups/{id}/participants/"): "remove_members",
    ("POST", "messages/"): "send_message",
}
STUDY_MOVES = {
    "PUBLISH": (("UNPUBLISHED",), "ACTIVE"),
    "PAUSE": (("ACTIVE",), "PAUSED"),
    "START": (("PAUSED", "AWAITING REVIEW"), "ACTIVE"),
}
SUBMISSION_MOVES = {
    "APPROVE": (("AWAITING REVIEW", "TIMED-OUT", "RETURNED"), "APPROVED"),
    "REJECT": (("AWAITING REVIEW",), "REJECTED"),
    "UNREJECT": (("REJECTED",), "AWAITING REVIEW"),
}


class Refusal(Exception):
    def __init__(self, detail, status=400):
        self.response = error(detail, status)


def error(detail, status=400):
    return JSONResponse(
        {"error": {"status": status, "error_code": 1, "title": "Refused", "detail": detail}}, status
    )


def require(condition, detail, status=400):
    if not condition:
        raise Refusal(detail, status)


def route(scope):
    for (method, template), operation in ROUTES.items():
        found = re.fullmatch("/api/v1/" + re.sub("{.*?}", "([0-9a-f]+)", template), scope.get("path", ""))
        if found and method == scope["method"]:
            return template, operation, found.groups()
    return None, None, ()


class ProlificFaults(Faults):
    refusals = Faults.refusals | {
        "throttle": error("Slow down.", 429),
        "no_funds": error("You do not have enough funds."),
        "refuse": error({"reward": ["Not on this account."]}),
    }

    def operation_of(self, scope):
        return route(scope)[1]


class Api:
    """`traffic` keeps every request with its reply, for checking against the spec."""

    def __init__(self, world):
        self.world, self.traffic = world, []

    async def __call__(self, scope, receive, send):
        request, (template, operation, ids) = Request(scope, receive), route(scope)
        if operation is None:
            is_page = request.url.path == "/submissions/complete"
            return await HTMLResponse("<h1>Simulated Prolific</h1>", 200 if is_page else 404)(
                scope, receive, send
            )
        self.body = await request.json() if await request.body() else None
        self.url, self.query = request.url, dict(request.query_params)
        try:
            require(request.headers.get("authorization") == f"Token {self.world.token}", "Bad token.", 401)
            self.world.follow_clock()
            reply = getattr(self, operation)(*ids)
            status, content = reply if isinstance(reply, tuple) else (200, reply)
            response = Response(status_code=status) if content is None else JSONResponse(content, status)
        except Refusal as refusal:
            response = refusal.response
        self.traffic.append((request.method, template, self.query, self.body, response))
        return await response(scope, receive, send)

    def find(self, table, key):
        require(key in table, "Not found.", 404)
        return table[key]

    def page(self, rows):
        size = min(self.world.page_size, int(self.query.get("page_size", 20)))
        if not self.world.has_links and "page" not in self.query:
            return {"results": rows}
        number = int(self.query.get("page", 1))
        require(number == 1 or (number - 1) * size < len(rows), "Invalid page.", 404)
        following = str(self.url.include_query_params(page=number + 1)) if number * size < len(rows) else None
        links = {"_links": {"next": {"href": following}}} if self.world.has_links else {}
        return {"results": rows[(number - 1) * size : number * size]} | links

    def get_project(self, key):
        require(key == self.world.project, "Not found.", 404)
        return {"id": key, "title": "Labels", "type": "PRIVATE", "workspace": self.world.workspace}

    def balance(self, key):
        return {"currency_code": self.world.currency, "available_balance": self.world.funds}

    def filters(self):
        return {"results": FILTERS}

    def price(self, reward, places):
        return reward * places + sum(self.world.charges(reward * places))

    def calculate(self):
        return {"total_cost": self.price(self.body["reward"], self.body["total_available_places"])}

    def list_studies(self, key):
        shown = ("id", "name", "internal_name", "status")
        return self.page([{name: study[name] for name in shown} for study in self.world.studies.values()])

    def checked(self, study):
        estimate = study["estimated_completion_time"]
        require(
            study["maximum_allowed_time"] >= 2 + 2 * estimate + 2 * math.sqrt(estimate), "Too little time."
        )
        require(
            study["reward"] * 60 >= estimate * {"GBP": 600, "USD": 800}[self.world.currency], "Underpaid."
        )
        groups = [g for f in study["filters"] if "group" in f["filter_id"] for g in f["selected_values"]]
        require(all(group in self.world.groups for group in groups), "No such group.")
        self.world.studies[study["id"]] = study
        return study

    def create_study(self):
        return 201, self.checked(self.body | {"id": new_id(), "status": "UNPUBLISHED"})

    def get_study(self, key):
        return self.find(self.world.studies, key)

    def change_study(self, key):
        study = self.get_study(key)
        if study["status"] == "UNPUBLISHED":
            return self.checked(study | self.body)
        require(set(self.body) == {"total_available_places"}, "That cannot change once published.")
        more = self.body["total_available_places"] - study["total_available_places"]
        require(more >= 0, "Places can only be increased.")
        require(self.price(study["reward"], more) <= self.world.funds, "Insufficient funds.")
        reopens = more and study["status"] in ("AWAITING REVIEW", "COMPLETED")
        study |= self.body | ({"status": "ACTIVE"} if reopens else {})
        return study

    def delete_study(self, key):
        require(self.get_study(key)["status"] == "UNPUBLISHED", "Only a draft can be deleted.")
        del self.world.studies[key]
        return {}

    def move_study(self, key):
        study, (before, after) = self.get_study(key), STUDY_MOVES[self.body["action"]]
        require(study["status"] in before, f"A study that is {study['status']} cannot do that.")
        price = self.price(study["reward"], study["total_available_places"])
        require(self.body["action"] != "PUBLISH" or price <= self.world.funds, "Insufficient funds.")
        study["status"] = after
        return study

    def cost(self, key):
        def part(amount):
            figures = zip(("rewards", "fees", "tax"), (amount, *self.world.charges(amount)), strict=True)
            return {
                name: {"amount": float(cents), "currency": self.world.currency} for name, cents in figures
            }

        return dict(zip(("rewards", "bonuses"), map(part, self.world.paid(self.get_study(key))), strict=True))

    def shared_fields(self, submission):
        times = ("started_at", "completed_at", "return_requested")
        return {"id": submission.id, "status": submission.status} | {
            t: stamp(getattr(submission, t)) for t in times
        }

    def list_submissions(self):
        return self.page(
            [
                self.shared_fields(s)
                | {"participant_id": s.participant, "study_code": s.code, "has_siblings": False}
                for s in self.world.of(self.get_study(self.query["study"]))
            ]
        )

    def get_submission(self, key):
        found = self.find(self.world.submissions, key)
        return self.shared_fields(found) | {
            "participant": found.participant,
            "study_id": found.study,
            "entered_code": found.code,
            "bonus_payments": [float(amount) for due, amount in found.bonuses if due <= clock.now()],
        }

    def move_submission(self, key):
        found, (before, after) = self.find(self.world.submissions, key), SUBMISSION_MOVES[self.body["action"]]
        if found.status != after:
            require(found.status in before, f"A submission that is {found.status} cannot do that.")
            if after == "REJECTED":
                require(len(self.body["message"]) >= 100 and self.body["rejection_category"], "Say why.")
                rejected = self.world.of(self.get_study(found.study), "REJECTED")
                require(
                    len(rejected) < self.world.rejection_limit, "You have reached the rejection limit.", 403
                )
                found.rejection = self.body
            found.status = after
        return self.get_submission(key)

    def request_return(self, key):
        found = self.find(self.world.submissions, key)
        require(found.status in ("ACTIVE", "AWAITING REVIEW"), "It cannot be returned.")
        found.return_requested = clock.now()
        found.return_requests.append(self.body["request_return_reasons"])
        return self.get_submission(key)

    def set_up_bonus(self):
        key, units = self.body["csv_bonuses"].split(",")
        require(self.find(self.world.submissions, key).study == self.body["study_id"], "Not in this study.")
        amount, made = int(Decimal(units) * 100), new_id()
        self.world.bulk_bonuses[made], (fees, vat) = (key, amount), self.world.charges(amount)
        return 201, {
            "id": made,
            "amount": amount,
            "fees": fees,
            "vat": vat,
            "total_amount": amount + fees + vat,
        }

    def pay_bonus(self, key):
        """Like the real one, it pays each time that it is called."""
        submission, amount = self.find(self.world.bulk_bonuses, key)
        self.world.submissions[submission].bonuses.append((clock.now() + self.world.bonus_delay, amount))
        return 202, "The payment has been started."

    def list_groups(self):
        return self.page([{"id": key, "name": group["name"]} for key, group in self.world.groups.items()])

    def create_group(self):
        self.world.groups[key := new_id()] = {"name": self.body["name"], "members": set()}
        return 201, {"id": key, "name": self.body["name"]}

    def list_members(self, key):
        return self.page(
            [{"participant_id": p} for p in sorted(self.find(self.world.groups, key)["members"])]
        )

    def add_members(self, key):
        self.find(self.world.groups, key)["members"] |= set(self.body["participant_ids"])
        return self.list_members(key)

    def remove_members(self, key):
        self.find(self.world.groups, key)["members"] -= set(self.body["participant_ids"])
        return self.list_members(key)

    def send_message(self):
        self.world.messages.append(self.body)
        return 204, None
