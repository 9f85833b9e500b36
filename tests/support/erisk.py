"""A stand-in for eRisk's server."""

import json
from urllib.request import urlopen

from support.histories import users
from support.servers import QuietHandler

TOKEN, NEW = "s3cret-token", users(20, seed=1)


class Erisk:
    """`faults` maps a request's number to a status, or to `lost` for an answer without a reply."""

    def __init__(self, faults, refuses_repeats=False, runs=2):
        self.faults, self.requests, self.round, self.answers = faults, 0, 0, {}
        self.refuses_repeats, self.runs = refuses_repeats, runs

    def handler(task):
        class Handler(QuietHandler):
            def do_GET(self):
                task.requests += 1
                fault = task.faults.get(task.requests)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                _, action, token, *run = self.path.split("/")
                if token != TOKEN or isinstance(fault, int):
                    return self.reply(fault or 403)
                if run and task.refuses_repeats and (task.round, int(run[0])) in task.answers:
                    return self.reply(400)
                reply = task.take(run[0], body) if run else getattr(task, action[len("get") :])()
                return None if fault == "lost" else self.reply(200, json.dumps(reply).encode())

            do_POST = do_GET

        return Handler

    def writings(self):
        return [
            {"nick": row.user, "number": self.round, "title": "", "content": post}
            for row in NEW.itertuples()
            for post in row.posts[self.round : self.round + 1]
        ]

    def discussions(self):
        """2025's threads. The subject starts one, or comments on somebody else's."""

        def thread(nick, number, content, **_):
            own, other = {"author": nick, "body": content}, {"author": "x", "body": "doctor pills"}
            start, comments = (own, [other]) if number % 2 else (other, [other, own])
            return start | {"targetSubject": nick, "number": number, "comments": comments}

        return [thread(**writing) for writing in self.writings()]

    def take(self, run, body):
        self.answers[self.round, int(run)] = json.loads(body)
        self.round += all((self.round, each) in self.answers for each in range(self.runs))


def redirect(patch, address, url):
    """Send what is meant for `address` to the stand-in at `url`, whose port changes."""

    def opened(request, **options):
        request.full_url = request.full_url.replace(address, url)
        return urlopen(request, **options)

    patch.setattr("hmc_emotion.risk.server.urlopen", opened)
