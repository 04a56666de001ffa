/*
 * checks.h
 *	  Tests a zoned table's rows against the constraints that a command has added.
 */
#ifndef ZONED_CHECKS_H
#define ZONED_CHECKS_H

#include "utils/relcache.h"

#include "ddl/changes.h"

/* Adds to each zoned table's change the checks that its rows must pass. */
extern void note_checks(Changes *changes);

/* For a column that is new, or has new values or a new constraint. */
extern void note_not_null_check(TableChange *change, AttrNumber column);

/* Fails as PostgreSQL would for a heap, if a row breaks one. */
extern void run_checks(Relation relation, const TableChange *change);

/*
 * Tests some of a file table's files, or with NIL all, against its bound and its CHECK constraints.
 */
extern void check_new_files(Relation relation, List *files);

#endif
