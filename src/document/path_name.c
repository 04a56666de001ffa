/*
 * path_name.c
 *	  Paths as text, in the way that SQL writes them.
 *
 * People will copy a path from a query or from an index, so PostgreSQL's own parser reads it.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "document/path_name.h"
#include "format/limits.h"

char *
path_name(NamedPath named)
{
	StringInfo name = makeStringInfo();

	appendStringInfoString(name, quote_identifier(named.column));
	for (int i = 0; i < named.path.depth; i++)
		appendStringInfo(
			name, "%s%s", i + 1 < named.path.depth ? "->" : "->>",
			quote_literal_cstr(pnstrdup(named.path.keys[i].data, named.path.keys[i].len)));
	return named.as_number ? psprintf("(%s)::numeric", name->data) : name->data;
}

char *
field_column_name(const Footer *footer, size_t column, const char *document)
{
	const StoredField *field = field_of_column(footer, column);

	return path_name((NamedPath){document, key_path_of_field(field), column != field->texts});
}

static void
add_key(NamedPath *named, const char *key)
{
	named->path = key_path_append(named->path, (Bytes){key, strlen(key)});
}

/* NULL unless it is a string, perhaps with a cast, as pg_get_indexdef() writes it. */
static const char *
string_in(const Node *node)
{
	const A_Const *constant =
		(A_Const *) (node != NULL && IsA(node, TypeCast) ? ((TypeCast *) node)->arg : node);

	return constant != NULL && IsA(constant, A_Const) && IsA(&constant->val, String)
			   ? constant->val.sval.sval
			   : NULL;
}

static bool
add_listed_keys(NamedPath *named, const char *list)
{
	ArrayType *array =
		DatumGetArrayTypeP(OidInputFunctionCall(F_ARRAY_IN, unconstify(char *, list), TEXTOID, -1));
	Datum *keys;
	int count;

	if (array_contains_nulls(array))
		return false;
	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, &keys, NULL, &count);
	for (int i = 0; i < count; i++)
		add_key(named, TextDatumGetCString(keys[i]));
	return true;
}

static bool read_path(const Node *node, NamedPath *named);

static bool
read_operator(const A_Expr *call, NamedPath *named)
{
	const char *name = strVal(llast(call->name));
	const char *argument = string_in(call->rexpr);

	if (call->kind != AEXPR_OP || argument == NULL || call->lexpr == NULL ||
		!read_path(call->lexpr, named))
		return false;
	if (strcmp(name, "#>") == 0 || strcmp(name, "#>>") == 0)
		return add_listed_keys(named, argument);
	add_key(named, argument);
	return strcmp(name, "->") == 0 || strcmp(name, "->>") == 0;
}

static bool
read_subscripts(const A_Indirection *subscripted, NamedPath *named)
{
	ListCell *cell;

	if (!read_path(subscripted->arg, named))
		return false;
	foreach(cell, subscripted->indirection)
	{
		const A_Indices *subscript = lfirst(cell);

		if (!IsA(subscript, A_Indices) || subscript->is_slice || string_in(subscript->uidx) == NULL)
			return false;
		add_key(named, string_in(subscript->uidx));
	}
	return true;
}

static bool
read_path(const Node *node, NamedPath *named)
{
	const ColumnRef *column = (ColumnRef *) node;

	check_stack_depth();
	if (IsA(node, A_Expr))
		return read_operator((A_Expr *) node, named);
	if (IsA(node, A_Indirection))
		return read_subscripts((A_Indirection *) node, named);
	if (!IsA(node, ColumnRef) || list_length(column->fields) != 1 ||
		!IsA(linitial(column->fields), String))
		return false;
	named->column = strVal(linitial(column->fields));
	return true;
}

/* The parser's place is in this text, and not in the statement that the client has sent. */
static void
name_path_in_error(void *name)
{
	internalerrposition(geterrposition());
	internalerrquery(name);
	errposition(0);
	errcontext("reading a path in maps");
}

static const Node *
parse_expression(const char *name)
{
	ErrorContextCallback context = {error_context_stack, name_path_in_error,
									unconstify(char *, name)};
	const SelectStmt *select;

	error_context_stack = &context;
	select = castNode(SelectStmt,
					  linitial_node(RawStmt, raw_parser(name, RAW_PARSE_PLPGSQL_EXPR))->stmt);
	error_context_stack = context.previous;
	return list_length(select->targetList) == 1 && select->fromClause == NIL &&
				   select->whereClause == NULL
			   ? linitial_node(ResTarget, select->targetList)->val
			   : NULL;
}

bool
parse_path_name(const char *name, List *columns, NamedPath *named)
{
	const Node *expr;
	ListCell *cell;

	if (strstr(name, "->") == NULL && strstr(name, "#>") == NULL && strchr(name, '[') == NULL)
		return false;
	foreach(cell, columns)
		if (pg_strcasecmp(lfirst(cell), name) == 0)
			return false;

	expr = parse_expression(name);
	*named = (NamedPath){.as_number = expr != NULL && IsA(expr, TypeCast)};
	if (expr == NULL || !read_path(named->as_number ? ((TypeCast *) expr)->arg : expr, named) ||
		named->path.depth == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid path in maps: %s", name),
				errhint("A path has only the keys of objects, as in doc->'actor'->>'user'."));
	if (key_path_bytes(named->path) > MAX_PATH_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a path in maps cannot exceed %d bytes", MAX_PATH_BYTES));
	return true;
}
