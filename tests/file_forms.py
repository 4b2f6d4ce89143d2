"""One table, written in the many ways that people and spreadsheets write it."""

import csv
import io

# The decimal mark, the mark between thousands, and the separator between cells.
LOCALES = [
    (".", "", ","),
    (".", ",", ","),
    (",", "", ";"),
    (",", ".", ";"),
    (",", ".", "\t"),
    (",", ".", ","),
    (",", "\u202f", ";"),
    (".", "’", ";"),
]


def rewritten(header, rows, rng):
    """CSV with the rows shuffled, the columns reordered, and the floats in a random locale."""
    decimal, thousands, separator = LOCALES[rng.integers(len(LOCALES))]
    marks = {ord("."): decimal, ord(","): thousands}

    def written(cell):
        return f"{cell:,g}".translate(marks) if isinstance(cell, float) else cell

    columns, text = rng.permutation(len(header)), io.StringIO()
    lines = [header, *(rows[number] for number in rng.permutation(len(rows)))]
    cells = ([written(line[column]) for column in columns] for line in lines)
    csv.writer(text, delimiter=separator).writerows(cells)
    return text.getvalue()
