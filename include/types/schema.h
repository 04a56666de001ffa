/*
 * schema.h
 *	  A table's declared columns, and how they match those of a file.
 */
#ifndef ZONED_SCHEMA_H
#define ZONED_SCHEMA_H

#include "nodes/execnodes.h"
#include "nodes/parsenodes.h"
#include "utils/relcache.h"

#include "format/footer.h"
#include "types/domain.h"
#include "types/value.h"

typedef struct TableColumn
{
	const char *name;		 /* NULL if dropped or virtual */
	const char *stored_name; /* as a footer has it */
	ValueType *type;
	DomainChecks *domain_checks; /* NULL if there are none */
	bool not_null;				 /* by a valid constraint, or by its domain */
	const char *missing_value;
	bool missing_null;

	/* Made on first need. */
	const Vector *missing; /* the one value of a file that lacks the column */
	List *conversions;
} TableColumn;

/* Columns are numbered from zero, as in the table's tuple descriptor. */
typedef struct Schema
{
	MemoryContext memory;
	int count;
	TableColumn *columns;
} Schema;

/* From a stored type to a declared one that holds the same values in another form. */
typedef struct Conversion
{
	ValueType *from;
	ExprState *cast; /* of the context's CASE value */
	ExprContext *context;
} Conversion;

#define NOT_STORED (-1)

typedef struct Binding
{
	TableColumn *column;
	int stored; /* the file's column, or NOT_STORED */
	Conversion *conversion;
} Binding;

/* Can a column of one type be declared as the other? */
extern bool type_widens_to(Oid stored, Oid declared);

/* Reads a Boolean option in any spelling that SQL allows, or fails. */
extern bool option_is_on(DefElem *option);

extern Schema *schema_from_relation(Relation relation);

/* A binding for each column, or an error if the file does not fit the declaration. */
extern Binding *schema_bind(Schema *schema, const Footer *footer, Source *source);

/* Refuses a file whose text is in another encoding. */
extern void check_file_encoding(const Footer *footer, const char *path);

#endif
