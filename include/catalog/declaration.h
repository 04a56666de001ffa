/*
 * declaration.h
 *	  What CREATE FOREIGN TABLE has said: a table's options and its columns.
 */
#ifndef ZONED_DECLARATION_H
#define ZONED_DECLARATION_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

#include "types/schema.h"
#include "catalog/schema.h"

/* Those that are text are NULL if they are not set. */
typedef struct TableOptions
{
	char *file; /* as declared; a stored table has none */
	bool writable;
	char *maps;
	bool replicate;
	char *storage; /* a file table may have one too, for its record */

	/* Only of a stored table. */
	char *order_by;
	char *unique_key;
	char *tablespace;
	int columns_added; /* ever, since it was created */
} TableOptions;

/* Is it a foreign table of this wrapper?  And is it one without the option "file"? */
extern bool is_zoned_table(Oid relation);
extern bool is_stored_table(Oid relation);

/* The OIDs of this database's.  They are not locked. */
extern List *all_zoned_tables(void);

extern List *table_option_list(Oid relation);
extern TableOptions table_options(Oid relation);
extern TableOptions table_options_from(List *list);

/* The schema holds for as long as the relation stays open. */
extern Schema *schema_from_relation(Relation relation);

/* The same for another descriptor of the relation, such as the one before an ALTER TABLE. */
extern Schema *schema_from_descriptor(Oid relation, TupleDesc descriptor);

/*
 * Leaves out all columns but some, as pull_varattnos() gives them, so that files need fit only
 * those.
 */
extern void schema_keep_only(Schema *schema, const Bitmapset *attributes);

/*
 * The name that a stored table's files have for a column.  "number" is zero for a column that the
 * table was created with, and counts those that were added later.
 */
extern char *make_stored_name(const char *name, int number);
extern int stored_name_number(const char *stored_name);

/* Reads a Boolean option in any spelling that SQL allows, or fails. */
extern bool option_is_on(DefElem *option);

/* Is it a foreign table of this wrapper, or USING zoned? */
extern bool has_zoned_files(Oid relation);

#endif
