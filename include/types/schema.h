/*
 * schema.h
 *	  A table's columns, and where each of them is in one of its files.
 *
 * catalog/declaration.c makes a Schema, and catalog/binding.c the Bindings of each file.
 */
#ifndef ZONED_SCHEMA_H
#define ZONED_SCHEMA_H

#include "access/tupdesc.h"
#include "nodes/pg_list.h"

#include "format/footer.h"
#include "types/domain.h"
#include "types/value.h"

/* A name that a file table's column has had.  See catalog/known_as.c. */
typedef struct ColumnName
{
	const char *name; /* as a footer has it */
	int64 after;	  /* it counts only in files whose written_at is greater */
} ColumnName;

#define IN_ANY_FILE (-1)

typedef struct TableColumn
{
	const char *name;		 /* NULL if dropped or virtual */
	const char *stored_name; /* as a footer has it */
	List *names;			 /* of ColumnName; if there are any, files are read by these instead */
	bool is_managed; /* the database, and not its declaration, says what is in it: see declaration.c
					  */
	ValueType *type;
	DomainChecks *domain_checks; /* NULL if there are none */
	bool not_null;				 /* by a valid constraint, or by its domain */
	const char *missing_value;	 /* what it is in a file that lacks it, as text */
	bool missing_null;			 /* it is null there; with neither, such a file is an error */

	const struct PathColumn *path; /* NULL for one of the table's own */

	/* Made on first need. */
	const Vector *missing; /* the one value of a file that lacks the column */
	List *conversions;
	uint64 listed_key; /* see listed_column_key() */
} TableColumn;

/* Any further path is found in whole documents. */
#define MAX_PATH_COLUMNS 64

/* Columns are numbered from zero, as in the table's tuple descriptor. */
typedef struct Schema
{
	MemoryContext memory;
	Oid relation;
	TupleDesc descriptor;
	int count;
	TableColumn *columns;

	/* After those, a scan adds a column for each jsonb path that it uses: see expr/paths.c. */
	int npaths;
	int most_paths;

	bool is_stored; /* the table is USING zoned */
	bool is_past;	/* its types read text as they did before a command changed them */
} Schema;

/* A cast from the type that a file stores to the wider type that the table declares. */
typedef struct Conversion
{
	ValueType *from;
	struct ColumnFunction *cast; /* NULL if the two types have the same datums */
} Conversion;

#define NOT_STORED (-1)

/* Where one file keeps one of the table's columns. */
typedef struct Binding
{
	TableColumn *column;
	int stored; /* the file's column, or NOT_STORED */
	Conversion *conversion;
} Binding;

#endif
