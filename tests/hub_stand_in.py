"""A Hub on the loopback interface, with as much of the API as pushing and loading a model use."""

import base64
import hashlib
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

_REPO = r"(?P<repo>[^/]+/[^/]+)"
_REVISION = r"(?P<revision>[^/]+)"


class HubStandIn(ThreadingHTTPServer):
    """Use it in a `with` block, and give `environment(home)` to the process that talks to it.

    `repos` maps a name to the files of its main branch, and `history` to the set of file names after each commit.
    `revisions` has the files of the other branches and of each commit, by name and revision. A repository can be
    added to `private`, to `read_only`, or to `failing`, whose commits fail.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.history = defaultdict(list)
        self.revisions = {}
        self.large_files = {}
        self.private, self.read_only, self.failing = set(), set(), set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def environment(self, home):
        # huggingface_hub reads these on import, so they take a new process.
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN": "hf_stand_in",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def files(self, repo, revision):
        return self.repos[repo] if revision in (None, "main") else self.revisions.get((repo, revision))

    def commit_hash(self, repo, revision=None):
        files = self.files(repo, revision)
        commit = hashlib.sha1(b"".join(name.encode() + data for name, data in sorted(files.items()))).hexdigest()
        self.revisions[repo, commit] = dict(files)
        return commit


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _dispatch(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = f"{self.command.replace('HEAD', 'GET')} {unquote(urlsplit(self.path).path)}"
        for pattern, action in self._ROUTES:
            if match := re.fullmatch(pattern, request):
                if "repo" in match.groupdict() and match["repo"] not in self.server.repos:
                    return self._reply({"error": "no such repository"}, 404, {"X-Error-Code": "RepoNotFound"})
                if "revision" in match.groupdict() and self.server.files(match["repo"], match["revision"]) is None:
                    return self._reply({"error": "no such revision"}, 404, {"X-Error-Code": "RevisionNotFound"})
                return action(self, **match.groupdict())
        return self._reply({"error": f"the stand-in has no {request}"}, 404)

    do_GET = do_HEAD = do_POST = do_PUT = _dispatch

    def _reply(self, content, status=200, headers=()):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), "Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def _accept(self):
        self._reply({})

    def _create(self):
        request = json.loads(self.body)
        repo = f"{request.get('organization') or 'user'}/{request['name']}"
        if repo in self.server.repos:
            return self._reply({"url": f"{self.server.url}/{repo}"}, 403 if repo in self.server.read_only else 409)
        self.server.repos[repo] = {}
        if request.get("private") or request.get("visibility") == "private":
            self.server.private.add(repo)
        return self._reply({"url": f"{self.server.url}/{repo}"})

    def _change_settings(self, repo):
        request = json.loads(self.body)
        if request.get("private") or request.get("visibility") == "private":
            self.server.private.add(repo)
        self._reply({})

    def _check_writable(self, repo):
        self._reply({}, 403 if repo in self.server.read_only else 200)

    def _branch(self, repo, branch):
        self.server.revisions.setdefault((repo, branch), dict(self.server.repos[repo]))
        self._reply({})

    def _preupload(self, repo):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = ["lfs" if path.endswith((".safetensors", ".gz", ".bin")) else "regular" for path in paths]
        files = [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in zip(paths, modes, strict=True)]
        self._reply({"files": files})

    def _offer_uploads(self, repo):
        objects = json.loads(self.body)["objects"]
        for item in objects:
            item["actions"] = {"upload": {"href": f"{self.server.url}/large/{item['oid']}"}}
        self._reply({"transfer": "basic", "objects": objects})

    def _store(self, oid):
        self.server.large_files[oid] = self.body
        self._reply({})

    def _commit(self, repo, revision):
        if repo in self.server.failing:
            return self._reply({"error": "out of storage"}, 400)
        files = self.server.files(repo, revision)
        for line in map(json.loads, self.body.splitlines()):
            kind, value = line["key"], line["value"]
            if kind == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif kind == "lfsFile":
                files[value["path"]] = self.server.large_files[value["oid"]]
            elif kind == "deletedFile":
                del files[value["path"]]
        self.server.history[repo].append(set(files))
        commit = self.server.commit_hash(repo, revision)
        return self._reply({"commitUrl": f"{self.server.url}/{repo}/commit/{commit}", "commitOid": commit})

    def _describe(self, repo, revision):
        siblings = [{"rfilename": name} for name in self.server.files(repo, revision)]
        facts = {"id": repo, "sha": self.server.commit_hash(repo, revision), "private": repo in self.server.private}
        self._reply({**facts, "siblings": siblings, "tags": []})

    def _list(self, repo, revision, folder):
        prefix = f"{folder.strip('/')}/" if folder else ""
        files = {name: data for name, data in self.server.files(repo, revision).items() if name.startswith(prefix)}
        self._reply(
            [
                {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                for name, data in files.items()
            ]
        )

    def _download(self, repo, revision, name):
        headers = {"X-Repo-Commit": self.server.commit_hash(repo, revision)}
        data = self.server.files(repo, revision).get(name)
        if data is None:
            return self._reply({"error": "no such file"}, 404, {**headers, "X-Error-Code": "EntryNotFound"})
        return self._reply(data, headers={**headers, "ETag": f'"{hashlib.sha1(data).hexdigest()}"'})

    _ROUTES = (
        ("POST /api/repos/create", _create),
        ("POST /api/validate-yaml", _accept),
        (f"POST /api/models/{_REPO}/branch/(?P<branch>.+)", _branch),
        (f"PUT /api/models/{_REPO}/settings", _change_settings),
        (f"GET /api/models/{_REPO}/auth-check/write", _check_writable),
        (f"POST /api/models/{_REPO}/preupload/.+", _preupload),
        (f"POST /api/models/{_REPO}/commit/{_REVISION}", _commit),
        (rf"POST /{_REPO}\.git/info/lfs/objects/batch", _offer_uploads),
        ("PUT /large/(?P<oid>.+)", _store),
        (f"GET /api/models/{_REPO}(?:/revision/{_REVISION})?", _describe),
        (f"GET /api/models/{_REPO}/tree/{_REVISION}(?P<folder>/.*)?", _list),
        (f"GET /{_REPO}/resolve/{_REVISION}/(?P<name>.+)", _download),
    )
