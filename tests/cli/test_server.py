import json
import os
import select
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import LABELS, assert_rejected, report, run
from serving import (
    Server,
    format_predict_header,
    format_request_header,
    read_response,
    read_response_header,
    read_until_closed,
    wait_until,
)
from writers import Signer, every_format, save


@pytest.fixture(scope="module")
def server(model):
    with Server(
        model, "--max-body", 200_000, "--max-frames", 100, "--max-streams", 2, "--timeout", 1
    ) as instance:
        yield instance


@pytest.fixture(scope="module")
def clip(signs):
    return (signs / "up" / "0.npy").read_bytes()


def test_concurrent_responses_equal_predict_command(model, sentence_model, signs):
    clips = sorted(signs.glob("*/*.npy"))
    for model_path in model, sentence_model:
        expected = [
            json.loads(line) | {"path": ""}
            for line in run("predict", model_path, *clips, "--json").stdout.splitlines()
        ]
        with Server(model_path) as server, ThreadPoolExecutor(24) as pool:
            responses = list(pool.map(lambda path: server.post_clip(path.read_bytes()), clips * 4))
        assert responses == [(200, response) for response in expected * 4]


def test_every_single_file_format_is_detected_from_content(tmp_path):
    run("init", "--model", "isolated", "--classes", 3, "--out", tmp_path / "model")
    with Server(tmp_path / "model") as server:
        for name, content in every_format(Signer(6)).items():
            if "." in name:
                path = save(tmp_path / name, content)
                assert server.post_clip(path.read_bytes()) == (
                    200,
                    report("predict", tmp_path / "model", path) | {"path": ""},
                ), name


def test_json_chunked_and_multipart_bodies(server, signs, clip):
    points, expected = np.load(signs / "up" / "0.npy").tolist(), server.post_clip(clip)
    form = b'--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\n' + clip + b"\r\n--b--\r\n"
    assert (
        server.post_clip(json.dumps(points))
        == server.post_clip(json.dumps({"keypoints": points}))
        == expected
    )
    assert server.post_clip(iter([clip[:100], clip[100:]])) == expected
    assert server.post_clip(form, headers={"Content-Type": "multipart/form-data; boundary=b"}) == expected


def test_each_error_has_a_status_and_a_message(server, clip):
    frame = [[200 + j, 300 - j] for j in range(21)]
    for (status, response), expected, substring in [
        (server.post_clip(b""), 400, "empty"),
        (server.post_clip(clip[:-9]), 400, "bytes"),
        (server.post_clip(b"\xff\x00\x01" * 9), 400, "UTF-8"),
        (server.post_clip(json.dumps([frame] * 101)), 400, "100"),
        (
            server.post_clip(
                json.dumps([{"image_id": 0, "keypoints": frame}, {"image_id": 200_000, "keypoints": frame}])
            ),
            400,
            "100",
        ),
        (server.post_clip(clip, "?layuot=x"), 400, "layuot"),
        (server.post_clip(clip, "?frame_size=wide"), 400, "1920x1080"),
        (server.post_clip(bytes(3_000_000)), 413, "200000"),
        (server.post_clip(iter([bytes(70_000)] * 3)), 413, "200000"),
        (server.post_clip(clip, headers={"Content-Encoding": "gzip"}), 415, "compressed"),
        (server.send_request("GET", "/v1/predict"), 405, "method"),
        (server.send_request("POST", "/nowhere%0A", clip), 404, "route"),
        (server.send_request("POST", "/v1/streams/abc", "null"), 404, "no such stream"),
        (read_response(server.send_bytes(b"nonsense\r\n\r\n")), 400, "HTTP"),
        (read_response(server.send_bytes(b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 9000)), 431, "header"),
        (read_response(server.send_bytes(format_predict_header(500) + b"[")), 408, "timeout"),
        (server.post_clip(clip, headers={"Origin": "http://example.org"}), 403, "Origin"),
        (server.post_clip(clip, headers={"Host": "example.org"}), 403, "loopback"),
    ]:
        assert status == expected and substring in response["error"], response
    assert server.post_clip(clip)[1]["label"] == "up"


def test_health_model_and_metrics(server, model, clip):
    assert server.send_request("GET", "/healthz") == (200, {"status": "ok"})
    assert server.send_request("GET", "/v1/model") == (200, report("info", model))

    name = 'kinegraph_requests_total{route="/v1/predict",code="200"}'
    before = server.get_metrics().get(name, 0)
    server.post_clip(clip)
    after = server.get_metrics()
    assert after[name] == before + 1
    assert (
        after['kinegraph_request_seconds_bucket{route="/v1/predict",le="+Inf"}']
        == after['kinegraph_request_seconds_count{route="/v1/predict"}']
    )


def test_stream_responses_equal_stream_command(server, model, signs):
    lines = [
        json.dumps(frame)
        for label in LABELS
        for frame in [None] * 10 + np.load(signs / label / "0.npy").tolist()
    ]
    expected = [
        json.loads(line)
        for line in run("stream", model, "--json", stdin="\n".join(lines)).stdout.splitlines()
    ]
    first_stream, second_stream = (
        f"/v1/streams/{server.send_request('POST', '/v1/streams')[1]['id']}" for _ in range(2)
    )
    assert server.send_request("POST", "/v1/streams")[0] == 503
    responses = [
        server.send_request("POST", first_stream, "\n".join(lines[i : i + 7]))[1]
        for i in range(0, len(lines), 7)
    ]
    assert [
        sign
        for response in [*responses, server.send_request("DELETE", first_stream)[1]]
        for sign in response["signs"]
    ] == expected
    assert server.send_request("POST", first_stream, "null")[0] == 404
    status, response = server.send_request("POST", second_stream, "null\n[1,\nnull")
    assert (status, response["frames"], response["skipped"]) == (400, 2, 1) and "line 2" in response["error"]


def test_idle_stream_expires(model):
    with Server(model, "--max-streams", 1, "--stream-timeout", 1) as server:
        assert server.send_request("POST", "/v1/streams")[0] == 201
        time.sleep(1.1)
        assert server.send_request("POST", "/v1/streams")[0] == 201


def test_token_is_required_except_for_health_and_page(model, clip):
    assert_rejected(["serve", model, "--host", "0.0.0.0", "--port", 0], "requires a token")
    with Server(model, "--token", "secret") as server:
        for token in "", "Bearer ", "Bearer secre", "Bearer secretsecret", "secret":
            assert server.post_clip(clip, headers={"Authorization": token})[0] == 401
        assert [
            server.send_request("GET", path)[0] for path in ("/metrics", "/v1/model", "/healthz", "/")
        ] == [
            401,
            401,
            200,
            200,
        ]
        assert server.post_clip(clip, headers={"Authorization": "Bearer secret"})[0] == 200
        assert_rejected(["serve", model, "--port", server.port], "in use")


def test_slowest_client_is_evicted_at_connection_limit(model, clip):
    with Server(model, "--max-connections", 4, "--timeout", 600) as server:
        slow_clients = []
        for _ in range(4):
            slow_clients.append(server.send_bytes(format_predict_header(900)))
            time.sleep(0.15)
        assert server.post_clip(clip)[0] == 200
        assert select.select(slow_clients, [], [], 0)[0] == slow_clients[:1]
        for client in slow_clients:
            client.close()


def test_full_queue_returns_503(tmp_path):
    run("init", "--model", "slrnet", "--classes", 3, "--out", tmp_path / "model")
    body = json.dumps(np.random.default_rng(0).uniform(100, 200, (5, 52, 2)).tolist()).encode()
    with Server(tmp_path / "model", "--max-queue", 1, "--threads", 1) as server:
        clients = [server.send_bytes(format_predict_header(len(body)) + body[:-1]) for _ in range(30)]
        for client in clients:
            client.sendall(body[-1:])
        responses = [read_response(client) for client in clients]
    assert {status for status, _ in responses} == {200, 503}
    assert all("queue" in response["error"] for status, response in responses if status == 503)


def test_sigterm_completes_in_flight_request(model, clip):
    with Server(model, "--timeout", 600) as server:
        idle_client = server.send_bytes(format_request_header("GET /healthz"))
        client = server.send_bytes(format_predict_header(len(clip)) + clip[:50])
        assert read_response(idle_client)[0] == server.send_request("GET", "/healthz")[0] == 200
        server.process.terminate()
        assert idle_client.recv(1) == b""
        client.sendall(clip[50:])
        assert read_response(client)[1]["label"] == "up"
        assert server.process.wait(30) == 0


def test_model_reload_drops_no_request(model, sentence_model, clip, tmp_path):
    path = shutil.copy(model, tmp_path / "model")
    with Server(path) as server, ThreadPoolExecutor(4) as pool:
        responses = pool.map(server.post_clip, [clip] * 600)
        path.write_bytes(b"truncated model")
        assert server.send_request("POST", "/v1/model/reload")[0] == 400
        assert "label" in server.post_clip(clip)[1]
        shutil.copy(sentence_model, path)
        server.process.send_signal(signal.SIGHUP)
        assert any("glosses" in server.post_clip(clip)[1] for _ in range(10_000))
        assert {status for status, _ in responses} == {200}


def test_sigterm_completes_requests_in_listen_backlog(model, clip):
    with Server(model) as server:
        server.process.send_signal(signal.SIGSTOP)
        os.waitpid(server.process.pid, os.WUNTRACED)
        try:
            clients = [server.send_bytes(format_predict_header(len(clip)) + clip) for _ in range(100)]
            server.process.terminate()
        finally:
            server.process.send_signal(signal.SIGCONT)
        assert [read_response(client)[0] for client in clients] == [200] * len(clients)
        assert server.process.wait(30) == 0


def test_token_is_not_percent_decoded(model, clip):
    with Server(model, "--token", "a%41b") as server:
        for token, expected in ("a%41b", 200), ("aAb", 401), ("a%2541b", 401):
            assert server.post_clip(clip, headers={"Authorization": f"bearer {token}"})[0] == expected


@pytest.mark.parametrize(
    ("parameters", "template"),
    [
        ("boundary=XX", b"--XX\r\nA: b\r\n\r\n%b\r\n--XX--"),
        ("boundary=XX; charset=UTF-8", b"--XX\r\nA: b\r\n\r\n%b\r\n--XX--\r\n"),
        ('charset=UTF-8; BOUNDARY="X; X"', b"--X; X\r\nA: b\r\n\r\n%b\r\n--X; X--\r\n"),
        ("boundary=XX", b"preamble\r\n--XXY\r\n--XX \t\r\n\r\n%b\r\n--XX--\r\nepilogue"),
    ],
    ids=["no_final_crlf", "charset", "quoted_boundary", "preamble_padding_and_epilogue"],
)
def test_multipart_body_is_accepted(server, clip, parameters, template):
    headers = {"Content-Type": f"multipart/form-data; {parameters}"}
    assert server.post_clip(template % clip, headers=headers) == (200, server.post_clip(clip)[1])


@pytest.mark.parametrize(
    ("parameters", "body", "substring"),
    [
        ("charset=UTF-8", b"--XX--", "boundary"),
        ("boundary=" + "X" * 71, b"--XX--", "71"),
        ("boundary=XX", b"--XX--", "no parts"),
        ("boundary=XX", b"--XX\r\n\r\n[]\r\n--XX", "truncated"),
        ("boundary=XX", b"--XX\r\n--XX--", "empty line"),
        ("boundary=XX", b"--XX\r\n\r\n[]\r\n--XX\r\n\r\n[]\r\n--XX--", "several parts"),
    ],
)
def test_malformed_multipart_body_returns_400(server, parameters, body, substring):
    status, response = server.post_clip(body, headers={"Content-Type": f"multipart/form-data; {parameters}"})
    assert status == 400 and substring in response["error"]


def test_chunked_trailer_is_ignored(server, clip):
    client = server.send_bytes(
        format_request_header("POST /v1/predict", "Transfer-Encoding: chunked")
        + b"%x;name=value\r\n%b\r\n0\r\n" % (len(clip), clip)
        + b"Checksum: 1\r\nContent-Type: multipart/form-data\r\n\r\n"
    )
    assert read_response(client) == (200, server.post_clip(clip)[1])
    client.sendall(format_request_header("GET /healthz"))
    assert read_response(client)[0] == 200


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("LOCALHOST", 200),
        ("LocalHost:8080", 200),
        ("127.1.2.3:80", 200),
        ("[::1]:8080", 200),
        ("localhost.example.org", 403),
        ("127.0.0.1.example.org", 403),
        ("127.0.0.1%00.example.org", 403),
        ("example.org@localhost", 403),
        ("[::2]", 403),
    ],
)
def test_host_must_be_loopback(server, host, expected):
    headers = {"Host": host, "Origin": f"http://{host.lower()}"}
    assert server.send_request("GET", "/v1/model", headers=headers)[0] == expected


def test_absolute_form_target_overrides_host(server, clip):
    status, response = server.send_request(
        "POST", f"{server.url}/v1/predict?name=a", clip, {"Host": "example.org"}
    )
    assert (status, response["path"]) == (200, "a")
    assert server.send_request("GET", "http://example.org/v1/model", headers={"Host": "localhost"})[0] == 403
    assert "<title>" in server.send_request("GET", server.url)[1]


@pytest.mark.parametrize(
    ("query", "expected"),
    [("", ""), ("name=a+b%2B%26%2541&", "a b+&%41"), ("n%61me=[é|1]=?", "[é|1]=?")],
)
def test_query_is_decoded_once(server, clip, query, expected):
    header = format_request_header(f"POST /v1/predict?{query}", f"Content-Length: {len(clip)}")
    assert read_response(server.send_bytes(header + clip))[1]["path"] == expected


def test_header_limit_applies_to_total_size(server, clip):
    assert server.post_clip(clip, headers={"Cookie": "a=" + "b" * 9000})[0] == 200
    overhead = len(format_request_header("GET /healthz", "Cookie: "))
    for size, expected in (16384, 200), (16385, 431):
        header = format_request_header("GET /healthz", "Cookie: " + "b" * (size - overhead))
        assert read_response(server.send_bytes(header))[0] == expected
        client = server.send_bytes(header[:100])
        time.sleep(0.05)
        client.sendall(header[100:])
        assert read_response(client)[0] == expected


@pytest.mark.parametrize(
    ("request_line", "expected"),
    [("GET /v1/predict", "POST"), ("POST /healthz", "GET, HEAD"), ("BREW /v1/streams/abc", "POST, DELETE")],
)
def test_405_has_allow_header(server, request_line, expected):
    response = read_response_header(server.send_bytes(format_request_header(request_line)))
    assert (response.status, response.getheader("Allow")) == (405, expected)


@pytest.mark.parametrize(
    "request_bytes",
    [
        format_request_header("POST /v1/streams", "Transfer-Encoding: gzip"),
        format_request_header("POST /v1/streams", "Transfer-Encoding: chunked") + b"zz\r\n",
        format_predict_header(5, "Transfer-Encoding: chunked"),
        format_predict_header(5, "Content-Length: 6"),
        format_predict_header(-1),
        format_predict_header(0, "Host: example.org"),
        format_request_header("GET /healthz?name=%zz"),
        format_request_header("GET healthz"),
    ],
)
def test_malformed_request_returns_400_and_closes_connection(server, request_bytes):
    output = read_until_closed(server.send_bytes(request_bytes + format_request_header("GET /healthz")))
    assert output.startswith(b"HTTP/1.1 400 ") and output.count(b"HTTP/1.1 ") == 1


def test_100_continue_is_sent_only_if_body_is_accepted(server, clip):
    client = server.send_bytes(format_predict_header(len(clip), "Expect: 100-continue"))
    assert client.recv(4096) == b"HTTP/1.1 100 Continue\r\n\r\n"
    client.sendall(clip)
    assert read_response(client)[0] == 200
    client.sendall(format_predict_header(200_001, "Expect: 100-continue"))
    assert read_until_closed(client).startswith(b"HTTP/1.1 413 ")


def test_head_omits_body_on_pipelined_connection(server):
    requests = format_request_header("HEAD /healthz") + format_request_header(
        "GET /healthz", "Connection: close"
    )
    head_header, get_header, body = read_until_closed(server.send_bytes(requests)).split(b"\r\n\r\n")
    for header in head_header, get_header:
        assert header.startswith(b"HTTP/1.1 200 ") and b"Content-Length: %d" % len(body) in header


def test_timeout_applies_to_whole_request(server):
    idle_client = server.send_bytes(b"")
    client = server.send_bytes(b"GET /healthz HTTP/1.1\r\nA: ")
    start = time.monotonic()
    while not select.select([client], [], [], 0.1)[0]:
        assert time.monotonic() - start < 10
        client.sendall(b"b")
    assert read_response(client)[0] == 408
    assert read_until_closed(idle_client) == b""


def test_503_delays_next_request_on_connection(model):
    request = format_request_header("POST /v1/streams")
    with Server(model, "--max-streams", 0) as server, server.send_bytes(b"") as client:
        start = time.monotonic()
        for _ in range(5):
            client.sendall(request)
            response = read_response_header(client)
            assert (response.status, response.getheader("Retry-After")) == (503, "1")
            response.read()
        assert time.monotonic() - start >= 4 * 0.025


def test_connection_limit_returns_503_without_slow_client(model):
    request = format_request_header("GET /healthz")
    with Server(model, "--max-connections", 1) as server:
        # Of connections that arrive together, the first is too recent to be evicted.
        clients = [server.send_bytes(request) for _ in range(10)]
        responses = [read_response(client) for client in clients]
    assert responses[0][0] == 200
    assert any(status == 503 and "connections" in response["error"] for status, response in responses)


def test_bodies_share_memory_budget(model, clip):
    body_size = 16 << 20
    request = format_predict_header(body_size) + bytes(body_size - 1)
    with Server(model, "--timeout", 600) as server:
        clients = [server.send_bytes(request) for _ in range(17)]
        rejected_clients = select.select(clients, [], [], 30)[0]
        status, response = read_response(rejected_clients[0])
        assert status == 503 and "memory budget" in response["error"]
        for client in clients:
            client.close()
        wait_until(lambda: server.get_metrics()["kinegraph_open_connections"] == 1)
        assert server.post_clip(clip)[0] == 200
