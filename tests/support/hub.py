"""A stand-in for the Hub, with the routes that the real client uses."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

import yaml

from support.servers import QuietHandler

TOKEN = "hf_StandInWriteToken0123456789"
READ_TOKEN = "hf_StandInReadToken0123456789"
USER = "tester"
_REPO = r"(?P<repo>[\w.-]+/[\w.-]+?)"


@dataclass
class Repository:
    private: bool
    commits: list = field(default_factory=lambda: [{}])

    @property
    def files(self):
        return self.commits[-1]

    def sha(self, revision="main"):
        return f"{len(self.commits) - 1:040x}" if revision in (None, "main") else revision

    def at(self, revision):
        return self.commits[int(self.sha(revision), 16)]


@dataclass
class Hub:
    url: str = ""
    repositories: dict = field(default_factory=dict)
    blobs: dict = field(default_factory=dict)
    xet_bytes: int = 0
    received: bytes = b""  # every request body
    faults: dict = field(default_factory=dict)  # route name: statuses, replies or "drop", first

    def handler(self):
        return type("Handler", (_Handler,), {"hub": self})


class _Handler(QuietHandler):
    routes = (
        ("POST", "/api/repos/create", "create"),
        ("POST", "/api/validate-yaml", "validate"),
        ("POST", f"/api/models/{_REPO}/preupload/.+", "preupload"),
        ("POST", rf"/{_REPO}\.git/info/lfs/objects/batch", "batch"),
        ("GET", f"/api/models/{_REPO}/xet-write-token/.+", "xet_token"),
        ("POST", r"/v1/(xorbs/\w+/\w+|shards)", "xet_upload"),
        ("PUT", r"/lfs/(?P<oid>\w+)", "put"),
        ("POST", f"/api/models/{_REPO}/commit/.+", "commit"),
        ("GET", rf"/api/models/{_REPO}/tree/(?P<revision>\w+)/?", "tree"),
        ("GET", rf"/api/models/{_REPO}(/revision/(?P<revision>\w+))?", "info"),
        ("GET|HEAD", rf"/{_REPO}/resolve/(?P<revision>\w+)/(?P<name>.+)", "resolve"),
    )

    def dispatch(self):
        path = unquote(urlsplit(self.path).path)
        for methods, pattern, route in self.routes:
            if self.command in methods and (match := re.fullmatch(pattern, path)):
                return self.serve(route, match.groupdict())
        return self.reply(404, headers={"X-Error-Code": "EntryNotFound"})

    do_GET = do_HEAD = do_POST = do_PUT = dispatch

    def serve(self, route, parts):
        size = int(self.headers.get("Content-Length", 0))
        fault = self.hub.faults[route].pop(0) if self.hub.faults.get(route) else None
        self.body = self.rfile.read(size // 2 if fault == "drop" else size)
        self.hub.received += self.body
        if fault == "drop":
            return self.connection.close()
        if isinstance(fault, tuple):
            status, body, *code = fault
            headers = {"Content-Type": "application/json", "X-Error-Code": "".join(code)}
            return self.reply(status, json.dumps(body).encode(), headers)
        if fault:
            return self.json({"error": "injected"}, fault)
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if route in ("create", "preupload", "batch", "commit") and token != TOKEN:
            return self.json({"error": "no"}, 403 if token == READ_TOKEN else 401)
        if "repo" in parts:
            self.name = parts["repo"]
            parts["repo"] = repo = self.hub.repositories.get(self.name)
            if not repo or (repo.private and token not in (TOKEN, READ_TOKEN)):
                return self.reply(404, headers={"X-Error-Code": "RepoNotFound"})
        return getattr(self, route)(**parts)

    def json(self, value, status=200):
        self.reply(status, json.dumps(value).encode(), {"Content-Type": "application/json"})

    def create(self):
        asked = json.loads(self.body)
        name = f"{asked.get('organization') or USER}/{asked['name']}"
        exists = name in self.hub.repositories
        self.hub.repositories.setdefault(name, Repository(asked.get("visibility") == "private"))
        self.json({"url": f"{self.hub.url}/{name}"}, 409 if exists else 200)

    def validate(self):
        content = json.loads(self.body)["content"]
        if content.startswith("---"):
            yaml.safe_load(content.split("\n---")[0])
        self.json({"errors": [], "warnings": []})

    def preupload(self, repo):
        def mode(file):
            return "lfs" if file["path"].endswith((".safetensors", ".onnx", ".png")) else "regular"

        files = json.loads(self.body)["files"]
        self.json(
            {
                "files": [
                    {"path": f["path"], "uploadMode": mode(f), "shouldIgnore": False} for f in files
                ]
            }
        )

    def batch(self, repo):
        objects = [
            each | {"actions": {"upload": {"href": f"{self.hub.url}/lfs/{each['oid']}"}}}
            for each in json.loads(self.body)["objects"]
        ]
        self.json({"transfer": "basic", "objects": objects})

    def xet_token(self, repo):
        given = {"casUrl": self.hub.url, "accessToken": "xet", "exp": 2**33}
        self.json(given)

    def xet_upload(self):
        """Taken, but not put together: such a file is committed as its SHA-256 alone."""
        self.hub.xet_bytes += len(self.body)
        self.json({"was_inserted": True, "result": 1})

    def put(self, oid):
        assert hashlib.sha256(self.body).hexdigest() == oid
        self.hub.blobs[oid] = self.body
        self.reply(200)

    def commit(self, repo):
        files = dict(repo.files)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                files[value["path"]] = self.hub.blobs.get(value["oid"], value["oid"].encode())
            elif line["key"] == "deletedFile":
                del files[value["path"]]
        repo.commits.append(files)
        self.json(
            {
                "commitUrl": f"{self.hub.url}/{self.name}/commit/{repo.sha()}",
                "commitOid": repo.sha(),
            }
        )

    def info(self, repo, revision):
        siblings = [{"rfilename": name} for name in repo.at(revision)]
        self.json(
            {
                "id": self.name,
                "sha": repo.sha(revision),
                "private": repo.private,
                "siblings": siblings,
            }
        )

    def tree(self, repo, revision):
        self.json(
            [
                {
                    "type": "file",
                    "path": name,
                    "size": len(content),
                    "oid": hashlib.sha1(content).hexdigest(),
                }
                for name, content in repo.at(revision).items()
            ]
        )

    def resolve(self, repo, revision, name):
        headers = {"X-Repo-Commit": repo.sha(revision)}
        if name not in repo.at(revision):
            return self.reply(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        content = repo.at(revision)[name]
        return self.reply(
            200, content, headers | {"ETag": f'"{hashlib.sha1(content).hexdigest()}"'}
        )
