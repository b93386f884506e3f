"""A learning system on loopback. `lti1p3platform` signs its launches and checks the lab's tokens.

That library has no registration or pages, so those are written here. Scores are held to Moodle's rules.
"""

import json
import threading
from datetime import datetime
from functools import cache
from html import escape
from urllib.parse import urlencode

from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.message_launch import LTIAdvantageMessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration
from lti1p3platform.request import Request as LibraryRequest
from lti1p3platform.response import generate_next_link
from pylti1p3.dynamic_registration import generate_key_pair
from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

from tests.live import free_port

SPEC = "https://purl.imsglobal.org/spec"
ROLE = "http://purl.imsglobal.org/vocab/lis/v2/membership"
LEARNER, INSTRUCTOR = [f"{ROLE}#Learner"], [f"{ROLE}#Instructor"]
CLIENT_ID, REGISTRATION_TOKEN, MEMBERS_ON_A_PAGE = "client-1", "registration-token", 2


@cache
def key_pair(name):
    return generate_key_pair(2048)


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class _Request(LibraryRequest):
    def build_metadata(self, query):
        return {"get_data": query, "form_data": {}}


class _Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, hint):
        self._lti_message_hint = hint

    def get_redirect(self, url):
        return url


class _Launch(LTIAdvantageMessageLaunchAbstract):
    def render_launch_form(self, launch_data):
        return launch_data


class Platform(LTI1P3PlatformConfAbstract):
    """A context manager. It can be stopped and started again, on the same port and with all that it knew."""

    def __init__(self, host="127.0.0.1"):
        self.port = free_port()
        self.url = f"http://{host}:{self.port}"
        self.issuer = self.url
        self.people = {}  # By subject, the claims of each member.
        self.items = []  # The links that were picked.
        self.scores = []  # Those that were accepted, each with its `column`.
        self.asked = []  # The path of each request.
        self.tool = None
        self.before_score = lambda score: None  # It may return a response in place of the usual one.
        super().__init__()

    def init_platform_config(self):
        private, public = key_pair("platform")
        self._registration = Registration().set_iss(self.issuer).set_client_id(CLIENT_ID).set_deployment_id("1")
        self._registration.set_platform_private_key(private).set_platform_public_key(public)

    def get_registration_by_params(self):
        return self._registration

    def __enter__(self):
        self._server = make_server("127.0.0.1", self.port, Request.application(self._serve), True, 1, _Quiet)
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def install(self, login_url, launch_url, keys_url):
        self._registration.set_oidc_login_url(login_url).set_tool_key_set_url(keys_url)
        self._registration.set_launch_url(launch_url).set_deeplink_launch_url(launch_url)

    def get_tool_key_set(self):
        return self.fetch_public_key(self._registration.get_tool_key_set_url())

    def enrol(self, subject, roles=LEARNER, **claims):
        self.people[subject] = {"user_id": subject, "roles": roles, **claims}
        return subject

    def login_url(self, subject, **place):
        """`place` has the `course`, and either `picking` or a `link` with its `custom` parameters."""
        login = _Login(None, self)
        login.set_lti_message_hint(json.dumps(place))
        return login.initiate_login(subject)

    def launch_form(self, query, claims=None, life_s=300):
        """The answer to the lab's request to sign someone in."""
        person, place = self.people[query["login_hint"]], json.loads(query["lti_message_hint"])
        course, link = place.get("course", "course-1"), place.get("link", "link-1")
        launch = _Launch(_Request(query), self).set_id_token_expiration(life_s)
        launch.set_user_data(person["user_id"], person["roles"], person.get("name"), person.get("email"))
        launch.set_launch_context_claim(course, context_title=f"Agents, {course}")
        launch.set_nrps(f"{self.url}/members")
        if place.get("picking"):
            launch.set_dl(f"{self.url}/picked", extra_data="opaque")
        else:
            launch.set_resource_link_claim(link, title=f"Homework {link}")
            launch.set_custom_parameters_claim(place.get("custom", {}))
            launch.set_ags(f"{self.url}/columns", f"{self.url}/columns/{link}?type_id=7")
        launch.set_extra_claims({f"{SPEC}/lti/claim/lis": {"person_sourcedid": person.get("lis_person_sourcedid")}})
        launch.set_extra_claims(claims or {})
        return launch.lti_launch()

    def grade_of(self, subject, column="link-1"):
        """The last that was accepted: its points and maximum, or its progress if it has no points."""
        own = [score for score in self.scores if (score["userId"], score["column"]) == (subject, column)]
        if not own:
            return None
        return (
            (own[-1]["scoreGiven"], own[-1]["scoreMaximum"]) if "scoreGiven" in own[-1] else own[-1]["gradingProgress"]
        )

    def _serve(self, request):
        self.asked.append(request.path)
        answer = getattr(self, f"_{request.path.split('/')[1]}", lambda request: Response(status=404))(request)
        if isinstance(answer, str):
            return Response(f"<!doctype html><title>Platform</title>{answer}", mimetype="text/html")
        return answer if isinstance(answer, Response) else Response(json.dumps(answer), mimetype="application/json")

    def _has_scope(self, request, scope):
        return self.validate_token(request.authorization.token, [f"{SPEC}/{scope}"])

    def _keys(self, request):
        return self.get_jwks()

    def _token(self, request):
        return self.get_access_token(request.form.to_dict())

    def _configuration(self, request):
        assert request.authorization.token == REGISTRATION_TOKEN
        paths = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
        offers = [{"type": "LtiDeepLinkingRequest", "placements": ["assignment_selection", "editor_button"]}]
        return {name: f"{self.url}/{path}" for name, path in paths.items()} | {
            "issuer": self.issuer,
            "registration_endpoint": f"{self.url}/registrations",
            f"{SPEC}/lti-platform-configuration": {"product_family_code": "campus", "messages_supported": offers},
        }

    def _registrations(self, request):
        assert request.authorization.token == REGISTRATION_TOKEN
        self.tool = request.json
        self.install(self.tool["initiate_login_uri"], self.tool["redirect_uris"][0], self.tool["jwks_uri"])
        return self.tool | {"client_id": CLIENT_ID}

    @property
    def registration_query(self):
        return urlencode(
            {"openid_configuration": f"{self.url}/configuration", "registration_token": REGISTRATION_TOKEN}
        )

    def frame_url(self, address):
        return f"{self.url}/frame?{urlencode({'src': address})}"

    def _frame(self, request):
        """Shows an address in a frame, and the subject of each message that the frame posts."""
        return (
            f'<iframe title="Tool" src="{escape(request.args["src"])}" width="700" height="400"></iframe><p id="heard">'
            "<script>onmessage = ({data}) => heard.textContent = data.subject</script>"
        )

    def _authorize(self, request):
        assert request.args["redirect_uri"] == self._registration.get_launch_url()
        form = self.launch_form(request.args.to_dict())
        fields = "".join(f'<input type="hidden" name="{name}" value="{form[name]}">' for name in ("id_token", "state"))
        script = "<script>document.forms[0].submit()</script>"
        return f'<form method="post" action="{form["launch_url"]}">{fields}</form>{script}'

    def _picked(self, request):
        assert self.tool_validate_and_decode(request.form["JWT"])[f"{SPEC}/lti-dl/claim/data"] == "opaque"
        self.items += self.validate_deeplinking_resp(request.form)
        return f"Added {escape(self.items[-1]['title'])}"

    def _members(self, request):
        if not self._has_scope(request, "lti-nrps/scope/contextmembership.readonly"):
            return Response(status=403)
        first = request.args.get("from", 0, int)
        members, after = list(self.people.values()), first + MEMBERS_ON_A_PAGE
        headers = {"link": generate_next_link(f"{self.url}/members?from={after}")} if members[after:] else {}
        return Response(json.dumps({"members": members[first:after]}), headers=headers)

    def _columns(self, request):
        _, _, column, service = request.path.split("/")
        score = request.json | {"column": column}
        if not self._has_scope(request, "lti-ags/scope/score"):
            return Response(status=403)
        if (answer := self.before_score(score)) is not None:
            return answer
        is_whole = {"timestamp", "activityProgress", "gradingProgress"} <= score.keys() and request.args["type_id"]
        if not (service == "scores" and is_whole and self.people.get(score["userId"], {}).get("roles") == LEARNER):
            return Response("Incorrect score received", 400)
        earlier = [each for each in self.scores if (each["userId"], each["column"]) == (score["userId"], column)]
        if earlier and _second(earlier[-1]) >= _second(score):
            return Response("Refusing score with an earlier timestamp", 409)
        self.scores.append(score)
        return Response(status=200)


def _second(score):
    return int(datetime.fromisoformat(score["timestamp"]).timestamp())
