import pytest

from butfor import InputError
from butfor._files.decoding import read_text


@pytest.fixture
def read(tmp_path):
    """The text of a file with these bytes, and the notices about it."""

    def read(data, **options):
        notices = []
        (tmp_path / "a.txt").write_bytes(data)
        return read_text(tmp_path / "a.txt", notice=notices.append, **options), notices

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text", ["price\n£5\n£6\n", "a → b\n", "你好\n", "ok 😀\n", "coding: cp1252 é\n", "Ã©\n"]
)
def test_short_unicode_text_is_read_without_a_notice(read, text, encoding):
    assert read(text.encode(encoding)) == (text, [])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["price\n£5\n£6\n", "age;€12\n€12\n", "Größe – “naïve”\n"])
def test_a_guessed_encoding_is_announced_with_its_flag(read, text, encoding):
    found, (notice,) = read(text.encode(encoding))
    assert found == text
    assert encoding in notice and "--encoding" in notice


@pytest.mark.parametrize(
    ("text", "encoding"), [("Łódź\n", "cp1250"), ("東京\n", "shift_jis"), ("é\n", "utf-8-sig")]
)
def test_a_stated_encoding_is_used(read, text, encoding):
    assert read(text.encode(encoding), encoding=encoding.removesuffix("-sig")) == (text, [])


@pytest.mark.parametrize(
    ("data", "encoding", "words"),
    [
        (b"a", "cp12500", "Unknown encoding 'cp12500'"),
        (b"a", "base64", "Unknown encoding"),
        (b"caf\xe9", "utf-8", "not utf-8 text.*position 3"),
        (b"a\0b\0", "utf-8", "zero bytes"),
        (b"a line with one zero \0 in it.\n", None, "zero bytes"),
    ],
)
def test_bytes_that_are_not_such_text_are_refused(read, data, encoding, words):
    with pytest.raises(InputError, match=words):
        read(data, encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["a", "hi", "Why?", "a,b\n1,2", "Is it late?", "Où?", "a你好"])
def test_a_few_letters_of_unmarked_utf_16_are_read(read, text, encoding):
    assert read(text.encode(encoding))[0] == text
