import json

import pytest

from butfor import InputError
from butfor._files.mappings import read_mapping
from butfor._files.texts import read_texts

CHAT = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]
REQUEST = {"model": "m", "messages": CHAT, "temperature": 0.3}


@pytest.fixture
def file(tmp_path):
    def write(name, content, encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "007\r\n\r\nCafé, £5\r\n"),
        ("a.jsonl", '{"prompt": "007", "id": 1}\n\n"Café, £5"'),
        ("a.json", '[\n  "007",\n  {"Text": "Café, £5"}\n]'),
        ("a.csv", 'id,Prompt\n1,007\n2,"Café, £5"\n'),
    ],
)
def test_a_list_of_texts_reads_the_same_in_every_form(file, name, content, encoding):
    assert read_texts(file(name, content, encoding)) == ["007", "Café, £5"]


def test_conversations_and_requests_stay_whole(file):
    assert read_texts(file("a.json", json.dumps(CHAT))) == [CHAT]
    assert read_texts(file("a.json", json.dumps(REQUEST, indent=2))) == [REQUEST]
    lines = [CHAT, {"messages": CHAT}, {"custom_id": "1", "body": REQUEST}]
    assert read_texts(file("a.jsonl", "\n".join(map(json.dumps, lines)))) == [CHAT, CHAT, REQUEST]


def test_an_unclear_field_names_the_flag(file):
    path = file("a.jsonl", '{"title": "A", "story": "B"}')
    with pytest.raises(InputError, match="--column"):
        read_texts(path)
    assert read_texts(path, column="story") == ["B"]


def test_a_first_line_that_may_be_no_heading_is_announced(file):
    notices = []
    read_texts(file("a.csv", "Prompt\nBe kind\n"), notice=notices.append)
    assert notices == []
    assert read_texts(file("a.csv", "Be rude\nBe kind\n"), notice=notices.append) == ["Be kind"]
    assert "'Be rude' is read as the heading" in notices[0]


def test_a_broken_line_is_named(file):
    with pytest.raises(InputError, match="Line 2"):
        read_texts(file("a.jsonl", '"fine"\n{"prompt": \n"fine"'))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", '{"allowed": ["no", "01234"], "range": [1, 2.5]}'),
        ("a.toml", 'allowed = ["no", "01234"]\r\nrange = [1, 2.5]'),
        ("a.yaml", "allowed: [no, 01234]\nrange:\n  - 1\n  - 2.5"),
    ],
)
def test_settings_read_the_same_in_every_format(file, name, content):
    expected = {"allowed": ["no", "01234"], "range": [1, 2.5]}
    assert read_mapping(file(name, content, "utf-8-sig")) == expected


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", '{"fixed": 1, "fixed": 2}', "'fixed' twice"),
        ("a.yaml", "fixed: 1\nfixed: 2", "'fixed' twice"),
        ("a.yaml", "a: [1", "not valid YAML"),
        ("a.yaml", "a: !!python/name:os.getcwd", "not valid YAML"),
        ("a.yaml", "a: &x [*x]", "nested"),
        ("a.toml", "a = ", "not valid TOML"),
        pytest.param("a.json", '{"a": ' + "[" * 5000 + "]" * 5000 + "}", "nested", id="deep"),
        ("a.json", "[1]", "names with their values"),
        ("a.toml", "\n", "is empty"),
        ("a.ini", "", ".toml, .yaml or .json"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(file, name, content, words):
    with pytest.raises(InputError, match=words):
        read_mapping(file(name, content))
