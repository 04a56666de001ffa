/*
 * binding.h
 *	  Matches a table's declared columns with those that a file has stored.
 */
#ifndef ZONED_BINDING_H
#define ZONED_BINDING_H

#include "types/schema.h"
#include "store/store.h"

/* Can a file's column be read as a declared one? */
typedef enum Fit
{
	FIT_AS_STORED,
	FIT_BY_CAST,

	/* It cannot: because of its type, or because of some of its values. */
	FIT_NEVER,
	FIT_TOO_LONG,
	FIT_TOO_MANY_DIGITS,
	FIT_TOO_PRECISE
} Fit;

extern Fit fit_column(const TableColumn *column, const StoredColumn *stored);

/* Could a column that fits by a cast still have a value for which the cast fails? */
extern bool cast_may_overflow(const StoredColumn *stored, const ValueType *type);

/* The file's column that a table's is read from, or NOT_STORED.  The search begins at *next. */
extern int find_stored_column(const TableColumn *column, const Footer *footer, size_t *next);

/* Sets column->missing. */
extern void make_missing_value(Schema *schema, TableColumn *column);

/* A binding for each column, or an error if the file does not fit the declaration. */
extern Binding *schema_bind(Schema *schema, const Footer *footer, Source *source);

/* The same for a file of an archive. */
extern Binding *archive_bind(Schema *schema, const Footer *footer, const FileColumn *columns,
							 Source *source);

/* Refuses a file whose text is in another encoding. */
extern void check_file_encoding(const Footer *footer, const char *path);

/* Can a column of one type be declared as the other? */
extern bool type_widens_to(Oid stored, Oid declared);

/* The position of a file's column of that name, or NOT_STORED. */
extern int find_stored_name(const Footer *footer, const char *name);

#endif
