"""Keeping posts from running as formulas when a spreadsheet opens our CSV.

Such a cell gets a leading apostrophe, which our reader takes off again. Tweets often begin with
@name. That cannot call a function, a program or another workbook without one of ( | [ so it is
left alone, as are signed numbers.
"""

import re

_FORMULA = re.compile(r"'*\s*(?:=|[+-](?![\d.,]+(?:[eE][+-]?\d+)?\Z)|@[^(|\[]*[(|\[])")


def escape_formula(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell
