/*
 * row_checks.h
 *	  Tests a zoned table's rows against constraints.
 */
#ifndef ZONED_ROW_CHECKS_H
#define ZONED_ROW_CHECKS_H

#include "catalog/table.h"

typedef struct RowCheck
{
	Node *expr; /* must not be false; its Vars have the number 1 */
	int code;
	char *message;
	char *constraint; /* may be NULL */
} RowCheck;

/* Each of these fails in the words that PostgreSQL has for a heap. */
extern RowCheck *make_row_check(Node *expr, int code, char *message);
extern RowCheck *constraint_check(Oid table, Node *expr, char *name);
extern RowCheck *bound_check(Oid table, List *bound, bool is_default);
extern RowCheck *not_null_check(Oid table, AttrNumber column);

/* Those of its bound, and of its valid CHECK constraints. */
extern List *checks_of_table(Relation relation);

extern Var *column_var(Oid table, AttrNumber column);

/* A table that has only what the check needs, and returns the rows that break it. */
extern Table *table_of_breaking_rows(Relation relation, const RowCheck *check, Snapshot snapshot);

/* Ends the table. */
extern bool has_any_row(Table *table);

/* Fails if a row of the file could make the planner leave out the table wrongly. */
extern void vet_file(const Table *table, ZonedFile *file);

/* False if that takes a subtransaction, which a parallel plan cannot begin once it runs. */
extern bool can_vet_in_parallel(Relation relation);

#endif
