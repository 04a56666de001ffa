/*
 * sql.h
 *	  What the SQL functions have in common.
 */
#ifndef ZONED_SQL_H
#define ZONED_SQL_H

#include "funcapi.h"
#include "storage/lockdefs.h"
#include "utils/relcache.h"

#include "catalog/owner.h"
#include "catalog/table.h"

/* No SQL function of ours returns more columns than this. */
#define MAX_RESULT_COLUMNS 16

/*
 * Opens the file that the first argument names, if the caller may look into it.  The footer of a
 * stored table's file gets the names that the table's columns have now.
 *
 * Reading it may run the code of its types.  So until resume_as(), we have a safe search_path, and
 * for a stored table's file we are the table's owner.
 */
extern ZonedFile *open_for_inspection(FunctionCallInfo fcinfo, OpenMode mode, Caller *caller);

/* For whatever shows a table's values or counts. */
extern void check_no_policy_applies(Oid table);

/* Opens a zoned table of which the caller may see every row. */
extern Relation open_readable_table(Oid table);

/* Opens a table, which the caller must own, and which must be of the kind asked for. */
extern Relation open_own_table(Oid table, LOCKMODE mode);
extern Relation open_own_zoned_table(Oid table, LOCKMODE mode);
extern Relation open_own_stored_table(Oid table, LOCKMODE mode);
extern Relation open_own_file_table(Oid table, LOCKMODE mode);
extern Relation open_own_heap(Oid table, LOCKMODE mode);

/* Has it partitions or children, or could it have? */
extern bool is_parent(Oid table);

/*
 * These return the OIDs of some of the tables at or below one, and keep DDL and other upkeep away
 * from those.  The caller must own them.  The second fails for a table that is no parent either.
 */
extern List *lock_members(Oid top, bool (*is_wanted)(Oid table));
extern List *lock_stored_members(Oid top);

/* Fails with a message for users, if the table has been dropped. */
extern Relation open_existing_table(Oid table, LOCKMODE mode);

/* The first, which must not be null. */
extern Oid table_argument(FunctionCallInfo fcinfo);

/* NULL for a null. */
extern char *text_argument(FunctionCallInfo fcinfo, int position);

/* The result of a function with OUT parameters, none of them null. */
extern Datum make_result(FunctionCallInfo fcinfo, Datum *values);

/* Adds a row to the result, after InitMaterializedSRF().  "nulls" may be NULL if none is null. */
extern void return_row(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

/* become_owner(), to run a command that names the table. */
extern Caller become_owner_for_sql(Relation relation);

#endif
