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
	char *maps;
	char *order_by; /* only of a table that is USING zoned */

	/* Only of a file table. */
	char *file; /* as declared */
	bool writable;
	bool replicate;
	char *storage; /* names the table that holds its record */
} TableOptions;

/* Is it a foreign table of this wrapper? */
extern bool is_zoned_table(Oid relation);

/*
 * Is it one without the option "file"?  That was a stored table in version 1.1.  The second
 * function fails for such a table, which is of no use until zoned_upgrade() has been called.
 */
extern bool is_stored_table(Oid relation);
extern void check_is_upgraded(Oid relation);

/* The OIDs of this database's.  They are not locked. */
extern List *all_zoned_tables(void);

extern List *table_option_list(Oid relation);
extern TableOptions table_options(Oid relation);

/* The schema holds for as long as the relation stays open. */
extern Schema *schema_from_relation(Relation relation);

/* The same for another descriptor of the relation, such as the one before an ALTER TABLE. */
extern Schema *schema_from_descriptor(Oid relation, TupleDesc descriptor);

/*
 * Leaves out all columns but some, as pull_varattnos() gives them, so that files need fit only
 * those.
 */
extern void schema_keep_only(Schema *schema, const Bitmapset *attributes);

/* Reads a Boolean option in any spelling that SQL allows, or fails. */
extern bool option_is_on(DefElem *option);

/* Is it a foreign table of this wrapper, or USING zoned? */
extern bool has_zoned_files(Oid relation);

#endif
