"""A real Gitea on loopback, and a runner that takes its jobs from it over the runner's protocol."""

import base64
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from types import SimpleNamespace

import requests
import yaml
from world import World, eventually, need

PEOPLE = ("ana", "ben")
PASSWORD = "only-for-tests"
SETTINGS = """
; CI runs the tests as root.
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = {root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[service]
DISABLE_REGISTRATION = true
[repository]
DISABLE_MIGRATIONS = true
[repository.signing]
SIGNING_KEY = none
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[openid]
ENABLE_OPENID_SIGNIN = false
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""
OFF = ("cron.update_checker", "mailer", "mirror", "federation", "oauth2", "packages")


class Gitea:
    def __init__(self, url, root):
        self.url, self.root = url, root
        self.tokens = {}

    def request(self, method, path, body=None, headers=None):
        """The status and the text of an answer."""
        with requests.Session() as session:
            session.trust_env = False
            answer = session.request(method, self.url + path, json=body, headers=headers, timeout=120)
        return answer.status_code, answer.text

    def json(self, method, path, body=None, headers=None):
        status, text = self.request(method, path, body, headers)
        assert status < 300, f"{method} {path}: {status} {text}"
        return json.loads(text or "null")

    def login(self, person):
        return {"Authorization": f"token {self.tokens[person]}"}

    def api(self, method, path, body=None, person="ana"):
        return self.json(method, f"/api/v1{path}", body, self.login(person))

    def new_token(self, person, name, scopes):
        headers = {"Authorization": basic(person, PASSWORD)}
        body = {"name": name, "scopes": scopes}
        return self.json("POST", f"/api/v1/users/{person}/tokens", body, headers)["sha1"]

    def press(self, person, path):
        """Signs in to the web pages, for a button that the API lacks."""
        with requests.Session() as browser:
            browser.trust_env = False
            form = {"user_name": person, "password": PASSWORD}
            browser.post(f"{self.url}/user/login", form).raise_for_status()
            browser.post(self.url + path, {"_csrf": browser.cookies.get("_csrf")}).raise_for_status()

    def mentioned(self):
        """Everyone whom Gitea has taken a comment to mention. The API tells that only later, as notifications."""
        with closing(sqlite3.connect(self.root / "data" / "gitea.db", timeout=60)) as database:
            query = "SELECT name FROM issue_user JOIN user ON user.id = uid WHERE is_mentioned"
            return [name for (name,) in database.execute(query)]


def basic(name, password):
    return "Basic " + base64.b64encode(f"{name}:{password}".encode()).decode()


@contextmanager
def running(root):
    """Yields a server that contacts nobody, where each of PEOPLE has an account and a token."""
    program, env = need("gitea"), World(root).environment("gitea")
    config = root / "app.ini"

    def administer(*args):
        done = subprocess.run([program, "-c", config, *args], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    with socket.create_server(("127.0.0.1", 0)) as listener, (root / "log").open("w") as log:
        port = listener.getsockname()[1]
        off = "".join(f"[{section}]\nENABLED = false\n" for section in OFF)
        config.write_text(SETTINGS.format(root=root, port=port) + off)
        administer("migrate")
        for person in PEOPLE:
            account = f"--username={person} --password={PASSWORD} --email={person}@example.com"
            administer("admin", "user", "create", "--must-change-password=false", *account.split())
        # Gitea inherits the open socket, as from systemd. So nobody can take the port, and requests wait until it is ready.
        # It then takes its parent for an older Gitea and sends it SIGTERM, so a shell stands between us.
        server = subprocess.Popen(
            ["sh", "-c", 'trap : TERM; "$0" -c "$1" web 3<&0 </dev/null; exit', program, config],
            start_new_session=True,
            env=env | {"LISTEN_FDS": "1"},
            stdin=listener,
            stdout=log,
            stderr=log,
        )
    try:
        gitea = Gitea(f"http://127.0.0.1:{port}", root)
        for person in PEOPLE:
            gitea.tokens[person] = gitea.new_token(person, "all", ["all"])
        yield gitea
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


class Runner:
    """Registers for one repository, and is given its jobs with their real events and tokens."""

    def __init__(self, gitea, world, repository):
        self.gitea, self.world, self.headers = gitea, world, {}
        token = gitea.api("POST", f"/repos/{repository}/actions/runners/registration-token")["token"]
        runner = self.call("Register", name="tests", token=token, labels=["ubuntu-latest"])["runner"]
        self.headers = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        self.tasks = []

    def call(self, method, **message):
        return self.gitea.json(
            "POST", f"/api/actions/runner.v1.RunnerService/{method}", message, self.headers
        )

    def job(self, event, commit):
        """Waits for the job of that event, about that pushed commit or head of a pull request."""

        def is_wanted(context):
            pull = context["event"].get("pull_request")
            return (context["event_name"], pull["head"]["sha"] if pull else context["sha"]) == (event, commit)

        def wanted():
            return [task for task in self.tasks if is_wanted(task["context"])]

        def came():
            while task := self.call("FetchTask").get("task"):
                self.tasks.append(task)
            return wanted()

        eventually(came)
        task = wanted()[-1]
        self.tasks.remove(task)
        return Job(self, task)


class Job:
    """A task, with the variables that Gitea's runner sets."""

    def __init__(self, runner, task):
        self.runner, self.task = runner, task
        context, url = task["context"], runner.gitea.url
        self.token = task["secrets"]["GITEA_TOKEN"]
        temp = runner.world.folder("runner").path
        (temp / "event.json").write_text(json.dumps(context["event"]))
        names = "actor base_ref event_name head_ref job ref ref_name ref_type repository repository_owner run_id run_number sha"
        self.env = {f"GITHUB_{name.upper()}": context[name] for name in names.split()} | {
            "CI": "true",
            "GITEA_ACTIONS": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": url,
            "GITHUB_API_URL": f"{url}/api/v1",
            "GITHUB_EVENT_PATH": str(temp / "event.json"),
            "GITHUB_STEP_SUMMARY": str(temp / "summary.md"),
            "RUNNER_TEMP": str(temp),
        }

    def ci(self, options="", code=0, token=None):
        """What `git receipt ci` says in a shallow checkout, as actions/checkout makes it."""
        context, url = self.task["context"], self.runner.gitea.url
        tracking = re.sub("^refs/(heads/)?", "refs/remotes/origin/", context["ref"])
        checkout = self.runner.world.folder("runner")
        checkout.env |= self.env
        checkout.sh(
            f"git init -q; git remote add origin {url}/{context['repository']}\n"
            f"git config http.{url}/.extraheader 'AUTHORIZATION: {basic('x-access-token', self.token)}'\n"
            f"git fetch -q --no-tags --depth=1 origin +{context['sha']}:{tracking}; git checkout -q {tracking}"
        )
        return checkout.says(f"git receipt ci {options}", code, GITHUB_TOKEN=token or self.token)

    def run(self, code=0):
        """What the last step of the job's own workflow says. This copy stands in for the one that it installs."""
        (job,) = yaml.safe_load(base64.b64decode(self.task["workflowPayload"]))["jobs"].values()
        step = job["steps"][-1]
        env = {name: self.evaluate(value) for name, value in step["env"].items()}
        install = 'mkdir "$RUNNER_TEMP/venv"; ln -s "$(dirname "$(command -v git-receipt)")" "$RUNNER_TEMP/venv/bin"'
        return self.runner.world.folder("runner").says(f"{install}\n{step['run']}", code, **self.env | env)

    def evaluate(self, value):
        """A workflow's expression, whose `&&` and `||` mean what Python's `and` and `or` do."""
        expression = re.fullmatch(r"\$\{\{ (.*) }}", value)[1].replace("&&", "and").replace("||", "or")
        secrets = SimpleNamespace(**{"RECEIPTS_TOKEN": ""} | self.task["secrets"])
        return eval(expression, {"github": SimpleNamespace(**self.task["context"]), "secrets": secrets})
