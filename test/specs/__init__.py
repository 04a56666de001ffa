"""Runs PostgreSQL's own isolation specs on archived rows.  They must give a heap's output.

Each spec gets one more setup step, which archives every table that the others have made.

    choice.py       which specs are run, and what must be said otherwise of archived rows
    __main__.py     runs them, and compares each permutation
"""
