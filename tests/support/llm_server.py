"""An OpenAI-compatible server on loopback that plays a script, so that the real litellm can be tested."""

import json
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-0123456789-never-shown"
WIDTH = 32


class LlmServer:
    """Each request takes the next step of the script, and the last step repeats.

    A step is a function of the request's handler: see `says`, `fails` and the others below.
    """

    def __init__(self):
        self.requests = []
        self.stopped = threading.Event()
        self.hung_up = threading.Event()
        self._steps = [says("OK")]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def play(self, *steps):
        self._steps = list(steps)
        self.requests.clear()

    def next_step(self):
        return self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]

    def llm(self, timeout=20):
        return {"model": "openai/scripted", "api_base": self.url, "api_key": KEY, "timeout": timeout}

    def embedding(self):
        return {"model": "litellm:openai/scripted", "api_base": self.url, "api_key": KEY}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.owner = self.server.owner
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.owner.requests.append(self.body)
        try:
            self.owner.next_step()(self)
        except ConnectionError:
            self.owner.hung_up.set()

    def log_message(self, *_):
        pass

    def begin(self, status=200, content_type="application/json", headers=None):
        self.send_response(status)
        fixed = {"Content-Type": content_type, "Transfer-Encoding": "chunked", "Connection": "close"}
        for name, value in (fixed | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()

    def write(self, text):
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def reply(self, body, status=200, headers=None):
        self.begin(status, headers=headers)
        self.write(json.dumps(body))
        self.write("")

    def delta(self, text, finish=None):
        choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
        chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "scripted", "choices": [choice]}
        self.write(f"data: {json.dumps(chunk)}\n\n")


def says(reply, finish="stop"):
    """Text, or anything else as JSON. A stream gets it three characters at a time."""
    text = reply if isinstance(reply, str) else json.dumps(reply)

    def step(handler):
        if not handler.body.get("stream"):
            choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": finish}
            handler.reply({"id": "1", "object": "chat.completion", "model": "scripted", "choices": [choice]})
            return
        handler.begin(content_type="text/event-stream")
        for start in range(0, len(text), 3):
            handler.delta(text[start : start + 3])
        handler.delta("", finish)
        handler.write("data: [DONE]\n\n")
        with suppress(ConnectionError):
            handler.write("")

    return step


def fails(status, headers=None):
    """Quotes the key, as some providers do."""
    return lambda handler: handler.reply({"error": {"message": f"No luck with {KEY}"}}, status, headers)


def stalls(handler):
    handler.owner.stopped.wait(60)


def never_ends(handler):
    streams = handler.body.get("stream")
    handler.begin(content_type="text/event-stream" if streams else "application/json")
    count = 0
    while not handler.owner.stopped.wait(0.05):
        count += 1
        handler.delta(f"word{count} ") if streams else handler.write(" ")


def drops(after=""):
    def step(handler):
        if after:
            handler.begin(content_type="text/event-stream")
            handler.delta(after)
        handler.close_connection = True

    return step


def embeds(handler):
    """A bag of hashed words for each text, last text first."""
    data = [{"index": at, "embedding": bag_of_words(text)} for at, text in enumerate(handler.body["input"])]
    handler.reply({"object": "list", "model": "scripted", "data": data[::-1]})


def bag_of_words(text):
    vector = [0.0] * WIDTH
    for word in text.lower().split():
        vector[zlib.crc32(word.encode()) % WIDTH] += 1.0
    return vector
