"""The names here are only ever header values: every request goes to the test's own server."""

SITE = "https://site.example"


def ask(client, **headers):
    return client.post("/predict", json={"texts": ["a"]}, headers={k.replace("_", "-"): v for k, v in headers.items()})


def preflight(client, origin):
    asked = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type, authorization"}
    return client.options("/predict", headers={"Origin": origin} | asked)


def test_other_sites_get_nothing_by_default(serve, shouter):
    model = shouter()
    client = serve(model)
    for reply in (ask(client, origin=SITE), ask(client, origin="null"), preflight(client, SITE)):
        assert reply.status_code == 403 and "access-control-allow-origin" not in reply.headers
    assert not model.calls
    assert ask(client, origin=client.url).status_code == 200
    assert ask(client, origin="https://proxy.example", sec_fetch_site="same-origin").status_code == 200


def test_an_allowed_origin_can_read_answers_and_errors(serve):
    client = serve(allow_origin=[SITE])
    for reply in (ask(client, origin=SITE), preflight(client, SITE), client.post("/predict", headers={"Origin": SITE})):
        assert reply.headers["access-control-allow-origin"] == SITE
    assert preflight(client, SITE).status_code == 200
    assert ask(client, origin=SITE + ".other.example").status_code == 403
    assert ask(serve(allow_origin=["*"]), origin=SITE).headers["access-control-allow-origin"] == "*"


def test_a_rebound_name_is_refused(serve):
    client = serve()
    for host in ("site.example:5000", "localhost.site.example", "127.0.0.1.site.example"):
        reply = ask(client, host=host, origin=f"http://{host}", sec_fetch_site="same-origin")
        assert reply.status_code == 403 and "--allow-host" in reply.json()["error"]
    for host in ("LOCALHOST:5000", "127.0.0.1", "[::1]:5000"):
        assert ask(client, host=host).status_code == 200


def test_names_can_be_allowed(serve):
    client = serve(allow_host=["MT.example"])
    statuses = [ask(client, host=host).status_code for host in ("mt.example:443", "localhost", "other.example")]
    assert statuses == [200, 200, 403]
