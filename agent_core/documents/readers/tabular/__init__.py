"""Finds the tables among rows of cells: the delimiter, where each table lies, and its header.

Passages and SQL tables both rest on this package, so that they agree on what stands under which header.
"""
