"""Runs `kinegraph serve` on loopback for a test, and sends requests to it."""

import http.client
import json
import socket
import subprocess
import time

from conftest import BUILD


class Server:
    def __init__(self, model, *options):
        command = [BUILD / "kinegraph", "serve", model, "--port", "0", *map(str, options)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        self.port = int(self.url.rpartition(":")[2])

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.process.terminate()
        assert self.process.wait(30) == 0

    def send_request(self, method, path, body=None, headers=None):
        """Returns the status and the decoded body."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request(method, path, body, headers or {})
        return decode_response(connection.getresponse())

    def post_clip(self, body, query="", headers=None):
        return self.send_request("POST", "/v1/predict" + query, body, headers)

    def send_bytes(self, data):
        """Sends `data` on a new connection, and returns its socket."""
        client = socket.create_connection(("127.0.0.1", self.port), timeout=30)
        client.sendall(data)
        return client

    def get_metrics(self):
        lines = self.send_request("GET", "/metrics")[1].splitlines()
        return {name: float(value) for name, value in (line.split() for line in lines if line[0] != "#")}


def decode_response(response):
    body = response.read()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(body) if is_json else body.decode()


def read_response_header(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response


def read_response(client):
    """Returns the status and the decoded body."""
    return decode_response(read_response_header(client))


def read_until_closed(client):
    with client.makefile("rb") as stream:
        return stream.read()


def format_request_header(request_line, *fields):
    return "\r\n".join([f"{request_line} HTTP/1.1", *fields, "", ""]).encode()


def format_predict_header(content_length, *fields):
    return format_request_header(
        "POST /v1/predict", "Host: localhost", f"Content-Length: {content_length}", *fields
    )


def wait_until(predicate, timeout=30):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline, f"timeout after {timeout} s"
        time.sleep(0.01)
