"""The one reader of users' tables.

`formats/` gives a file's cells as blocks of text, `cells.py` learns what each column holds,
`column_types.py` decides what it becomes, and `table.py` gives the frame or streams its rows.
"""

from butfor._files.tables.column_types import Like
from butfor._files.tables.header import Naming
from butfor._files.tables.headings import find_column, folded, matched
from butfor._files.tables.table import Table, read_table

__all__ = ["Like", "Naming", "Table", "find_column", "folded", "matched", "read_table"]
