"""Puts a stored table and its heap twin through random histories, and compares them at each step.

A history is a series of migrations, inserts, archives and dumps.  Each statement runs in the
schemas "heap" and "zoned".  It must succeed in both or fail in both, and leave the same rows.

    values.py       the types that columns can have, and values of them
    steps.py        the statements of a history, drawn from the tables as they are
    __main__.py     runs histories, and prints the script of one that fails
"""
