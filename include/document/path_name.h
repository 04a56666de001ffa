/*
 * path_name.h
 *	  Paths as text, in the way that SQL writes them.
 */
#ifndef ZONED_PATH_NAME_H
#define ZONED_PATH_NAME_H

#include "document/key_path.h"

/* A path in a column, as the argument "maps" names it. */
typedef struct NamedPath
{
	const char *column;
	KeyPath path;
	bool as_number;
} NamedPath;

/* Like "doc->'actor'->>'user'", or "(doc->>'amount')::numeric". */
extern char *path_name(NamedPath named);

/* The name of a field's column, if its document's column has this name. */
extern char *field_column_name(const Footer *footer, size_t column, const char *document);

/*
 * Reads such a name in any of SQL's spellings.  Returns false if it looks like no path, or is just
 * the name of one of the columns.  One that looks like a path and is none is an error.
 */
extern bool parse_path_name(const char *name, List *columns, NamedPath *named);

#endif
