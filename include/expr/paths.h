/*
 * paths.h
 *	  Makes the jsonb paths in an expression into columns of the scan.
 */
#ifndef ZONED_PATHS_H
#define ZONED_PATHS_H

#include "document/document_reader.h"
#include "expr/condition.h"
#include "expr/input.h"

typedef struct PathColumn
{
	int document; /* the table's column */
	KeyPath keys;
	PathForm form;

	/*
	 * For AS_NUMBER and AS_DIGITS: the type that the path is cast to, from its text or its jsonb.
	 */
	Oid cast;
	bool is_cast_from_jsonb;
} PathColumn;

/* Is the whole expression something that can be read as a path of one of a relation's columns? */
extern bool recognize_path(Index varno, Expr *expr, PathColumn *path);

extern bool path_columns_equal(const PathColumn *a, const PathColumn *b);

/* The column for a path, which this adds to the scope's schema.  NULL if there is no room. */
extern Var *path_variable(const Scope *scope, PathColumn path);

/* The columns, and the paths, that some expressions are computed from. */
extern ColumnSet *columns_read_by(const Scope *scope, List *exprs);

/* Returns an expression with the same values, or the very same one if the table has no jsonb. */
extern Expr *use_path_columns(const Scope *scope, Expr *expr);

/*
 * The same for a plan node's outputs, whose rows its quals will see too.  A column is read for a
 * whole batch, and a text can be far longer than its jsonb, so texts are left to each row.
 */
extern List *use_path_columns_in_outputs(const Scope *scope, List *outputs, List *quals);

/*
 * The same for a qual, which may then give null for false.  Sets *hides_operator if an operator on
 * a whole document has gone, which a map of that column might have tested.
 */
extern Expr *use_path_columns_in_qual(const Scope *scope, Expr *qual, bool *hides_operator);

#endif
