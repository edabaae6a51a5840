import gzip
import io
import socket
import tempfile

import openpyxl
import pytest

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'


def catalogue(*sources):
    return (HEADER + "".join(f'\nmsgid "{source}"\nmsgstr ""\n' for source in sources)).encode()


def fill(client, name, content, **fields):
    return client.post("/fill", files={"file": (name, content)}, data=fields)


@pytest.fixture(autouse=True)
def no_file_is_kept(tmp_path, monkeypatch, until):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    until(lambda: not list(tmp_path.iterdir()))


def test_a_catalogue_comes_back_filled_and_counted(serve, shouter):
    client = serve({"a": shouter(), "b": shouter("en", "de", mark="b")}, max_length=20)
    reply = fill(client, "../übersetzt/de.po", catalogue("known", "odd", "refuse", "long" * 6), model="b", columns="")
    assert 'msgid "known"\nmsgstr "KNOWNb"' in reply.text and '#, fuzzy\nmsgid "odd"\nmsgstr "ODDb"' in reply.text
    assert 'long"\nmsgstr ""' in reply.text
    assert reply.headers["Pairwright-Summary"].startswith("Filled 2: 1 from memory, 1 from the network. Left empty: 2")


def test_tables_keep_their_form(serve):
    client, table = serve(), "id;from;to\r\n1;schön;\r\n2;alt;old\r\n".encode("cp1252")
    packed = fill(client, "a.csv.gz", gzip.compress(table), columns="from,to", encoding="cp1252").content
    assert gzip.decompress(packed).decode("cp1252").startswith("id;from;to;check\r\n1;schön;SCHÖN;\r\n2;alt;old")
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("source", "target"), ("a", "A"), ("b", None)]:
        book.active.append(row)
    book.save(saved)
    filled = openpyxl.load_workbook(io.BytesIO(fill(client, "a.xlsx", saved.getvalue()).content))
    assert filled.active["B3"].value == "B"


def test_mistakes_name_the_users_file_and_no_path_of_the_server(serve, shouter, tmp_path):
    client = serve(shouter())
    for name, content in [
        ("mine.po", b"msgid nonsense"),
        ("mine.csv", b"a,\xff"),
        ("mine.xlsx", b"PK"),
        ("mine.csv.gz", b"a"),
    ]:
        reply = fill(client, name, content)
        assert reply.status_code == 400 and name in reply.json()["error"] and str(tmp_path) not in reply.text
    for request in [{"json": {}}, {"data": {"file": "a"}}, {"files": {"other": ("a.po", b"")}}]:
        assert "curl -F" in client.post("/fill", **request).json()["error"]
    assert "colums" in fill(client, "a.po", b"", colums="1,2").json()["error"]


def test_limits(serve, shouter):
    client, two = serve(shouter(), max_upload=200, max_gaps=2, max_body=10), catalogue("a", "b")
    assert fill(client, "a.po", two.ljust(200, b"\n")).status_code == 200
    for name, content, option in [
        ("a.po", two.ljust(201, b"\n"), "--max-upload"),
        ("a.po", two.ljust(20_000, b"\n"), "--max-upload"),
        ("a.po.gz", gzip.compress(two.ljust(2001, b"\n")), "--max-upload times 10"),
        ("a.po", catalogue("a", "b", "c"), "--max-gaps"),
    ]:
        reply = fill(client, name, content)
        assert reply.status_code == 413 and option in reply.json()["error"]


def test_a_file_holds_up_no_other_request_and_stops_when_its_client_leaves(serve, shouter, until, tmp_path):
    model = shouter()
    client = serve(model)
    request = client.build_request("POST", "/fill", files={"file": ("a.po", catalogue("hold", *range(3000)))})
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
        connection.sendall(f"POST /fill HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        assert model.holding.wait(20)
        assert client.post("/predict", json={"texts": ["a"]}).status_code == 200
    until(lambda: not list(tmp_path.iterdir()))
    model.release.set()
    assert fill(client, "b.po", catalogue("next")).status_code == 200
    assert model.calls[1:] == [["a"], ["next"]]
