/*
 * declared.h
 *	  Finds the type and collation in this database that a file's column was declared with.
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

/* A missing domain is replaced by its base type, and a missing collation by the default. */
extern Declared find_declared(const StoredColumn *stored);

/* For inspecting a file without a table.  An unknown type is read as text, its stored form. */
extern ValueType *stored_column_type(const StoredColumn *stored);

#endif
