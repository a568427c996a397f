"""Infers each column's type and converts its cells.

A column is typed as a whole, because `1.234` and `01/02/24` are ambiguous without the cells around them.
"""
