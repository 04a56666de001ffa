"""Puts zoned tables and their heap twins through random histories, and compares them at each step.

Each statement runs in the schemas "heap" and "zoned".  There are two kinds of history.

In one, a single session migrates, changes, archives and dumps a table.  In some of these the
partitions are file tables.

    migrations.py   runs such a history
    steps.py        its statements, drawn from the tables as they are
    values.py       the types that columns can have, and values of them

In the other, sessions at each isolation level change and lock the same rows, beside upkeep and DDL.

    sessions.py     runs such a history
    statements.py   its tables and statements
    connection.py   sends a statement, and finds out whether it waits
    serial.py       a model of what SERIALIZABLE promises

    checks.py       amcheck and zoned_check(), which end every history
    __main__.py     runs histories, and saves the script of one that fails
"""
