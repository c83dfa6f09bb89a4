import pytest

from butfor._files.tables import read_table


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def write(content, name="table.csv"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


@pytest.fixture(scope="module")
def told(write):
    """A table's columns as lists, and the notices about it as one text."""

    def told(content, name="table.csv", **options):
        notices = []
        frame = read_table(write(content, name), notice=notices.append, **options)
        return frame.to_dict("list"), "\n".join(notices)

    return told
