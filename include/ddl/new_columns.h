/*
 * new_columns.h
 *	  The columns whose values a command has changed, and whether a file still reads as them.
 */
#ifndef ZONED_NEW_COLUMNS_H
#define ZONED_NEW_COLUMNS_H

#include "catalog/table.h"
#include "types/type_io.h"

typedef enum Cause
{
	NEW_TYPE,	  /* ALTER COLUMN ... TYPE */
	CHANGED_TYPE, /* its type has another text: see TypeChanges */
	NEW_VALUE,	  /* each row needs one of its own */
} Cause;

/* A column whose values a heap would compute anew. */
typedef struct NewColumn
{
	int index;
	Cause cause;
	bool is_added;
	bool is_missing; /* from some file that is kept */
} NewColumn;

typedef struct Migration
{
	Relation relation;
	const TypeChanges *types;
	Table *old; /* with the columns as they were */
	Schema *schema;
	List *columns; /* of NewColumn */
} Migration;

/* Does reading a file's column as the new type give what the cast from the old type would? */
extern bool survives_new_type(const Migration *migration, int index, const StoredColumn *stored);

/* Does a file's footer prove that no value of a column is changed by a change to its type? */
extern bool survives_changed_type(const TypeChanges *types, const ValueType *type, ZonedFile *file,
								  const StoredColumn *stored);

#endif
