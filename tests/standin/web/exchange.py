"""A request as handlers see it, and their reply."""

import gzip
import json
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import parse_qsl, urlencode

from tests.standin.model.accounts import Access
from tests.standin.refusal import Refused, found, not_found
from tests.standin.schemas import API_VERSIONS


@dataclass
class Reply:
    data: object = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    content: bytes | None = None
    """Sent as it is. Without it, `data` is sent as JSON."""

    @classmethod
    def raw(cls, content, media_type, status=200):
        content = content.encode() if isinstance(content, str) else content
        return cls(status=status, headers={"content-type": media_type}, content=content)

    @classmethod
    def redirect(cls, url, **query):
        query = urlencode({key: value for key, value in query.items() if value is not None})
        return cls(
            status=302, headers={"location": url + "?&"["?" in url] * bool(query) + query}, content=b""
        )

    @classmethod
    def of(cls, refusal):
        data = {"message": refusal.message, "documentation_url": "https://docs.github.com/rest"}
        data |= {"status": str(refusal.status)} | ({"errors": refusal.errors} if refusal.errors else {})
        return cls(data, refusal.status, dict(refusal.headers))


def created(data):
    return Reply(data, 201)


def no_content():
    return Reply(status=204, content=b"")


class Request:
    def __init__(self, github, scope, content):
        self.github, self.method = github, scope["method"]
        self.headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        self.content = gzip.decompress(content) if self.headers.get("content-encoding") == "gzip" else content
        self.query = dict(parse_qsl(scope["query_string"].decode(), keep_blank_values=True))
        self.version = self.headers.get("x-github-api-version", API_VERSIONS[0])
        whole = scope["raw_path"].decode()
        self.path = "/graphql" if whole == "/api/graphql" else whole.removeprefix("/api/v3") or "/"
        origin = f"http://{self.headers['host']}" if "host" in self.headers else github.url
        self.base = origin + ("/api/v3" if whole.startswith("/api/v3") else "")
        self.access = Access("anonymous")
        self.route = self.repo = None
        self.params = {}
        self.charged = False
        self.writes, self.creates, self.cost = self.method not in ("GET", "HEAD"), False, 1

    def __getitem__(self, name):
        return self.params[name]

    @property
    def by(self):
        return self.access.login

    @cached_property
    def json(self):
        try:
            return json.loads(self.content) if self.content.strip() else None
        except ValueError:
            raise Refused(400, "Problems parsing JSON") from None

    @property
    def body(self):
        return {} if self.json is None else self.json

    @cached_property
    def form(self):
        if "json" in self.headers.get("content-type", ""):
            return self.query | self.body
        return self.query | dict(parse_qsl(self.content.decode(), keep_blank_values=True))

    def accepts(self, word):
        return word in self.headers.get("accept", "")

    def number(self, name, default):
        text = self.query.get(name, "")
        return int(text) if text.isdecimal() and int(text) else default

    def visible(self, issues):
        return [issue for issue in issues if self.access.sees(issue.repo)]

    def moved(self, repo, rest):
        location = f"{self.base}/repositories/{repo.id}{rest}"
        status, words = (301, "Moved Permanently") if self.method == "GET" else (307, "Temporary Redirect")
        return Refused(status, words, headers={"location": location})

    @property
    def issue(self):
        issue = self.repo.issue(self["issue_number"])
        if not issue.gone:
            return issue
        while issue.moved_to:
            issue = issue.moved_to
        if issue.gone:
            raise Refused(410, "This issue was deleted")
        if not self.access.sees(issue.repo):
            raise not_found()
        rest = self.path.partition(f"/issues/{self['issue_number']}")[2]
        raise self.moved(issue.repo, f"/issues/{issue.number}{rest}")

    def lags(self, made_at):
        """Whether something is too new for the App to be shown it."""
        lag = self.github.faults.lag_s
        return bool(lag) and self.access.is_app and self.github.now() < made_at + lag

    @property
    def pull(self):
        return self.repo.pull(self["pull_number"])

    @property
    def comment(self):
        return found(self.repo.comments.get(self["comment_id"]))

    def node(self, kind, id_):
        """Something of this repository's, by its id."""
        node = found(self.github.find(kind, id_))
        return found(node if node.repo is self.repo else None)

    def link(self, **changes):
        """This request's URL, spelt with the repository's id as GitHub spells it."""
        path = self.path
        if self.repo and path.startswith("/repos/"):
            path = f"/repositories/{self.repo.id}/{path.split('/', 4)[4]}"
        return f"{self.base}{path}?{urlencode(self.query | changes)}"

    def page(self, items, show=lambda item: item, *, key=None, **beside):
        """One page of a list, bare or under `key`, with its Link header."""
        items, size, page = list(items), min(self.number("per_page", 30), 100), self.number("page", 1)
        last = max(-(-len(items) // size), 1)
        pages = {"prev": page - 1, "first": 1} if page > 1 else {}
        pages |= {"next": page + 1, "last": last} if page < last else {}
        shown = [show(item) for item in items[(page - 1) * size : page * size]]
        link = ", ".join(f'<{self.link(page=number)}>; rel="{rel}"' for rel, number in pages.items())
        data = {"total_count": len(items), key: shown, **beside} if key else shown
        return Reply(data, headers={"link": link} if link else {})
