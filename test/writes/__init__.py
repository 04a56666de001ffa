"""Writes random tables to files, with random maps and lowered thresholds, and reads them back.

data.py      the columns, and the ways in which their values can be spread
__main__.py  the maps, the write and the comparisons
"""
