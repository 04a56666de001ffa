"""Judges what PostgreSQL's own regression scripts print when their tables are archived.

Each statement must print what PostgreSQL expects, apart from plans, and from the order of rows
where it asks for none.  Any other difference must have its reason in differences.toml.
"""
