"""Compares the answers of random whole queries on zoned tables with those on their heap twins.

Each file has one job, and uses only those above it here.

    draw.py         the random choices of one query, its parameters and its aliases
    columns.py      the columns that every table has, and their data
    tables.py       the kinds of table, and the SQL that creates them
    expressions.py  values, conditions and aggregates
    ordering.py     ORDER BY and LIMIT, and how much of an answer they leave open
    sources.py      FROM clauses: tables, sub-selects and joins
    shapes.py       whole queries
    settings.py     the settings of the zoned side
    cases.py        the ways to run a query, and the case that a seed and a number stand for
    comparison.py   whether two answers agree
    plans.py        which special paths a plan takes
    client.py       runs a case on both sides
    report.py       TAP lines, and scripts that reproduce failures
    __main__.py     arguments and client processes

To cover something new, add an entry to COLUMNS, TABLES, SHAPES, WAYS or PATHS.  Two rules hold
everywhere.  A query must be valid, and must have one right answer except for what its Query says
is open.  And it must be cheap under any plan, since the planner's switches are set at random.
"""
