/*
 * archives.h
 *	  The tables that are USING zoned, and what the catalogs say of their archives.
 */
#ifndef ZONED_ARCHIVES_H
#define ZONED_ARCHIVES_H

#include "access/tableam.h"
#include "utils/rel.h"

#include "store/storage.h"
#include "types/schema.h"

/* The provider of the security label in which such a table keeps "maps" and "order_by". */
#define LABEL_PROVIDER "zoned_fdw"

/* The access method's handler sets it, so it is there once such a table has been opened. */
extern const TableAmRoutine *archive_routine;

static inline bool
has_archive(Relation relation)
{
	return archive_routine != NULL && relation->rd_tableam == archive_routine;
}

extern bool is_archive_table(Oid relation);

/* The OIDs of this database's.  They are not locked. */
extern List *all_archive_tables(void);

/* A list of DefElem, like the options of a foreign table. */
extern List *parse_label(const char *label);
extern List *label_options(Oid relation);

/* With a NULL value, drops the option. */
extern void set_label_option(Oid relation, const char *name, const char *value);

/* For a table that has become a heap, whose dump must not need the extension. */
extern void drop_labels(Oid table);

extern Schema *archive_schema(Oid relation, TupleDesc descriptor);

/* What a column is in the files that were written before it was added. */
extern NullableDatum find_backfill(const Schema *schema, int index);

/* Keeps that in the archive, since PostgreSQL forgets it when it has rewritten the heap. */
extern void keep_backfills(TupleDesc descriptor, const Storage *storage);
extern void keep_backfill(const Storage *storage, Form_pg_attribute attribute, Datum value);

#endif
