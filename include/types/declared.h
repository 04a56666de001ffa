/*
 * declared.h
 *	  What a stored column's declaration means in this database.
 */
#ifndef ZONED_DECLARED_H
#define ZONED_DECLARED_H

#include "format/footer.h"
#include "types/value.h"

typedef struct Declared
{
	Oid type; /* InvalidOid if this database has no such type */
	int32 typmod;
	Oid collation;
} Declared;

/* A domain that the database lacks gives way to its base type, and a collation to the default. */
extern Declared find_declared(const StoredColumn *stored);

/* For looking at a file without a table.  An unknown type is read as the text that it is. */
extern ValueType *stored_column_type(const StoredColumn *stored);

#endif
