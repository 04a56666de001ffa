/*
 * declaration.h
 *	  What CREATE FOREIGN TABLE has said: a table's options and its columns.
 */
#ifndef ZONED_DECLARATION_H
#define ZONED_DECLARATION_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

#include "types/schema.h"

typedef struct TableOptions
{
	char *file; /* as declared */
	bool writable;
	char *maps;
} TableOptions;

extern TableOptions table_options(Oid relation);

/* The schema holds for as long as the relation stays open. */
extern Schema *schema_from_relation(Relation relation);

/* Reads a Boolean option in any spelling that SQL allows, or fails. */
extern bool option_is_on(DefElem *option);

#endif
