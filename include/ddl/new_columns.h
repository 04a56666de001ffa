/*
 * new_columns.h
 *	  The columns whose values a command has changed, and whether a file still reads as them.
 */
#ifndef ZONED_NEW_COLUMNS_H
#define ZONED_NEW_COLUMNS_H

#include "nodes/execnodes.h"

#include "catalog/table.h"
#include "types/type_io.h"

typedef enum Cause
{
	NEW_TYPE,		/* ALTER COLUMN ... TYPE */
	CHANGED_TYPE,	/* its type has another text: see TypeChanges */
	NEW_VALUE,		/* each row needs one of its own */
	NEW_EXPRESSION, /* likewise, from the row's other new values */
} Cause;

/* A column whose values may have to be written again. */
typedef struct NewColumn
{
	int index;
	Cause cause;
	Expr *expr; /* gives its values from the old row, or for NEW_EXPRESSION from the new one */
	ExprState *state;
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
	EState *estate;
} Migration;

/* Does reading a file's column as the new type give what the cast from the old type would? */
extern bool survives_new_type(const Migration *migration, int index, const StoredColumn *stored);

/* Does a file's footer prove that no value of a column is changed by a change to its type? */
extern bool survives_changed_type(const Migration *migration, int index, ZonedFile *file,
								  const StoredColumn *stored);

#endif
