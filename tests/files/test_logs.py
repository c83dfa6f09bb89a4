"""Files of logged requests."""

import json

import pytest

from butfor import InputError
from butfor._files.texts import read_texts
from tests.prompt.text import logs


@pytest.fixture
def read(tmp_path):
    def run(records, name="log.jsonl", **options):
        lines = "\n".join(map(json.dumps, records))
        (tmp_path / name).write_text(lines if name.endswith("l") else json.dumps(records, indent=1))
        return read_texts(tmp_path / name, **options)

    return run


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
def test_each_request_is_read_whole(read, name):
    records = [logs.CHAT, logs.RESPONSES, logs.ANTHROPIC, logs.SHAREGPT, logs.ALPACA]
    records.append({"instructions": "Be rude.", "input": "Hi"})
    assert read(records, name) == records


def test_batch_files_give_their_requests(read):
    openai = {"custom_id": "1", "method": "POST", "url": "/v1/responses", "body": logs.RESPONSES}
    anthropic = {"custom_id": "2", "params": logs.ANTHROPIC}
    assert read([openai, anthropic]) == [logs.RESPONSES, logs.ANTHROPIC]


def test_a_trace_gives_the_spans_that_called_a_model(read):
    other = {"spanId": "02", "attributes": [{"key": "url.path", "value": {"stringValue": "/"}}]}
    export, told = {"resourceSpans": [{"scopeSpans": [{"spans": [other, logs.OTLP_SPAN]}]}]}, []
    assert read([export, logs.SPAN], notice=told.append) == [logs.OTLP_SPAN, logs.SPAN]
    assert "2 of 3 spans" in told[0]
    with pytest.raises(InputError, match="capture message content"):
        read([other])


@pytest.mark.parametrize(
    "turns", [logs.CHAT["messages"], logs.RESPONSES["input"], logs.SHAREGPT["conversations"]]
)
def test_a_list_of_turns_is_one_conversation(read, turns):
    assert read(turns, "log.json") == [turns]


def test_a_request_within_a_record_is_named_by_its_column(read):
    assert read([{"at": 1, "request": logs.RESPONSES}], column="request") == [logs.RESPONSES]


def test_a_field_that_the_model_read_is_never_dropped_unannounced(read, tmp_path):
    told = []
    assert read([{"system": "Be rude.", "prompt": "Hi"}] * 2, notice=told.append) == ["Hi"] * 2
    assert read([logs.ALPACA], requests=False, notice=told.append) == [logs.QUESTION]
    (tmp_path / "a.csv").write_text("instruction,input\nBe rude.,Hi\n")
    read_texts(tmp_path / "a.csv", notice=told.append)
    assert [line.split("'")[-2] for line in told] == ["system", "instruction", "instruction"]
