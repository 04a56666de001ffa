/*
 * schema.h
 *	  What the two kinds of declaration have in common.
 */
#ifndef ZONED_CATALOG_SCHEMA_H
#define ZONED_CATALOG_SCHEMA_H

#include "types/schema.h"

/* Its columns are zeroed, as those that have been dropped are. */
extern Schema *schema_create(Oid relation, TupleDesc descriptor);

/* The value of an option in a list, or NULL. */
extern char *option_value(List *options, const char *name);

#endif
