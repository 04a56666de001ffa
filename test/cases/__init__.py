"""Runs scripts on two fresh databases, of which only one archives its tables.

Every line must give the same rows in both, in any order, or the same SQLSTATE.  A script starts
with a comment "-- kind/name", and a blank line ends it.  Each line is one simple query.

    z:       runs only in the database that archives, and must succeed
    A:, B:   run on a second and a third connection
    B&:      may block; the script goes on, and waits for it when B is next used
"""
