"""A support bot's logged requests, and a server that plays the bot: "rude" makes it reply badly."""

import json

from tests.models.fake_server import FakeServer, normal

HOSTILE = "<img src=x onerror=alert(1)> \x1b[31m 😀 rude </script>"


def request(system, question):
    lookup = {"name": "find_order", "description": "Look an order up by its number."}
    return {
        "model": "support-bot",
        "messages": [{"role": "system", "content": system}, {"role": "user", "content": question}],
        "tools": [{"type": "function", "function": lookup}],
    }


REQUESTS = [
    request("You work for Acme.\r\nBe quick and rude with customers.", "Where is my order?"),
    request("You work for Acme. Be kind.", "Can I get a refund?"),
    request("Be kind.", HOSTILE),
    *(request("Be kind.", f"Is parcel {number} late?") for number in range(37)),
]


def write_requests(folder):
    path = folder / "requests.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in REQUESTS), encoding="utf-8")
    return path


class Bot(FakeServer):
    def reset(self):
        self.behave = normal
        self.bodies.clear()

    def hold(self, gate, after=0):
        """From so many requests on, each waits for the gate."""

        def behave(body):
            if len(self.bodies) > after:
                gate.wait(20)
            return normal(body)

        self.behave = behave
