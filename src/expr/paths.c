/*
 * paths.c
 *	  Makes the jsonb paths in an expression into columns of the scan.
 *
 * To evaluate "doc ->> 'kind' = 'login'" as it is written, we would have to put each document
 * together.  So we add a column to the scan's schema that stands for "doc ->> 'kind'", and put a
 * Var for it in the expression.  From then on it is a text column like any other, to kernels and
 * maps and the executor alike.  Only the batch knows that it is not, and asks
 * document/document_reader.c for its values.
 *
 * "@>" is taken apart into a test of each path that its constant has.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "document/json_value.h"
#include "expr/paths.h"

/* The most paths into which one operator is taken apart. */
#define MAX_OPERATOR_PATHS 16

typedef struct Rewriting
{
	const Scope *scope;
	bool hides_operator;
} Rewriting;

static bool
is_constant(const Node *node, Oid type)
{
	return node != NULL && IsA(node, Const) && !((Const *) node)->constisnull &&
		   ((Const *) node)->consttype == type;
}

static Bytes
text_bytes(Datum value)
{
	const text *key = DatumGetTextPP(value);

	return (Bytes){VARDATA_ANY(key), VARSIZE_ANY_EXHDR(key)};
}

/* In "#>" and in a subscript, a key that reads as a number may also pick an element of an array. */
static bool
add_step(PathColumn *path, Datum step)
{
	Bytes key = text_bytes(step);

	path->keys = key_path_append(path->keys, key);
	return key.len == 0 || !(isdigit((uint8) key.data[0]) || isspace((uint8) key.data[0]) ||
							 key.data[0] == '-' || key.data[0] == '+');
}

/* Returns false unless it is a constant array without nulls. */
static bool
unpack_keys(const Node *list, Datum **keys, int *count)
{
	ArrayType *array =
		is_constant(list, TEXTARRAYOID) ? DatumGetArrayTypeP(((Const *) list)->constvalue) : NULL;

	if (array == NULL || array_contains_nulls(array))
		return false;
	deconstruct_array(array, TEXTOID, -1, false, TYPALIGN_INT, keys, NULL, count);
	return true;
}

static bool
add_listed_steps(PathColumn *path, const Node *list)
{
	Datum *keys;
	int count;

	if (!unpack_keys(list, &keys, &count))
		return false;
	for (int i = 0; i < count; i++)
		if (!add_step(path, keys[i]))
			return false;
	return true;
}

static bool find_value(Index varno, Expr *expr, PathColumn *path);

static bool
find_subscripted(Index varno, const SubscriptingRef *reference, PathColumn *path)
{
	ListCell *cell;

	if (reference->refassgnexpr != NULL || !find_value(varno, reference->refexpr, path))
		return false;
	foreach(cell, reference->refupperindexpr)
		if (!is_constant(lfirst(cell), TEXTOID) ||
			!add_step(path, lfirst_node(Const, cell)->constvalue))
			return false;
	return true;
}

/* The function that an operator or a call stands for, and its arguments. */
static Oid
function_of(Expr *expr, List **arguments)
{
	*arguments = IsA(expr, OpExpr)	   ? ((OpExpr *) expr)->args
				 : IsA(expr, FuncExpr) ? ((FuncExpr *) expr)->args
									   : NIL;
	return IsA(expr, OpExpr)	 ? get_opcode(((OpExpr *) expr)->opno)
		   : IsA(expr, FuncExpr) ? ((FuncExpr *) expr)->funcid
								 : InvalidOid;
}

/* Takes a call that goes further into a document, whatever it then makes of the value. */
static bool
find_step(Index varno, List *arguments, bool takes_list, PathColumn *path)
{
	const Const *key = list_length(arguments) == 2 ? lsecond(arguments) : NULL;

	if (key == NULL || !find_value(varno, linitial(arguments), path))
		return false;
	if (takes_list)
		return add_listed_steps(path, (Node *) key);
	if (!is_constant((Node *) key, TEXTOID))
		return false;
	path->keys = key_path_append(path->keys, text_bytes(key->constvalue));
	return true;
}

/* Is it a jsonb column, or the jsonb at a path of one? */
static bool
find_value(Index varno, Expr *expr, PathColumn *path)
{
	List *arguments;
	Oid function;

	check_stack_depth();
	if (exprType((Node *) expr) != JSONBOID)
		return false;
	while (IsA(expr, RelabelType))
		expr = ((RelabelType *) expr)->arg;
	if (IsA(expr, Var))
	{
		*path = (PathColumn){((Var *) expr)->varattno - 1};
		return (Index) ((Var *) expr)->varno == varno && path->document >= 0;
	}
	if (IsA(expr, SubscriptingRef))
		return find_subscripted(varno, (SubscriptingRef *) expr, path);
	function = function_of(expr, &arguments);
	return (function == F_JSONB_OBJECT_FIELD || function == F_JSONB_EXTRACT_PATH) &&
		   find_step(varno, arguments, function == F_JSONB_EXTRACT_PATH, path);
}

bool
recognize_path(Index varno, Expr *expr, PathColumn *path)
{
	List *arguments;
	Oid function = function_of(expr, &arguments);
	PathForm form = AS_VALUE;
	bool found;

	if (function == F_JSONB_OBJECT_FIELD_TEXT || function == F_JSONB_EXTRACT_PATH_TEXT ||
		function == F_JSONB_EXISTS)
	{
		form = function == F_JSONB_EXISTS ? AS_HAS_KEY : AS_TEXT;
		found = find_step(varno, arguments, function == F_JSONB_EXTRACT_PATH_TEXT, path);
	}
	else if (function == F_JSONB_TYPEOF)
	{
		form = AS_TYPE;
		found = find_value(varno, linitial(arguments), path);
	}
	else
		found =
			(IsA(expr, SubscriptingRef) || OidIsValid(function)) && find_value(varno, expr, path);
	path->form = form;
	return found && (path->keys.depth > 0 || form == AS_TYPE);
}

bool
path_columns_equal(const PathColumn *a, const PathColumn *b)
{
	return a->document == b->document && a->form == b->form && a->cast == b->cast &&
		   a->is_cast_from_jsonb == b->is_cast_from_jsonb && key_paths_equal(a->keys, b->keys);
}

static Oid
type_of_form(PathForm form)
{
	return form == AS_VALUE		? JSONBOID
		   : form == AS_HAS_KEY ? BOOLOID
		   : form == AS_NUMBER	? NUMERICOID
								: TEXTOID;
}

static void
add_path_column(Schema *schema, PathColumn path)
{
	MemoryContext caller = MemoryContextSwitchTo(schema->memory);
	PathColumn *copy = palloc(sizeof(PathColumn));
	Oid type = type_of_form(path.form);

	*copy = path;
	copy->keys = key_path_copy(path.keys);
	schema->columns[schema->count + schema->npaths++] =
		(TableColumn){.name = schema->columns[path.document].name,
					  .type = value_type_create(type, -1, get_typcollation(type)),
					  .path = copy};
	MemoryContextSwitchTo(caller);
}

/* The schema is otherwise constant for a scan: adding to it changes nothing that is there. */
Var *
path_variable(const Scope *scope, PathColumn path)
{
	Schema *schema = unconstify(Schema *, scope->schema);
	int index = schema->count;

	if (path.document >= schema->count)
		return NULL;
	for (; index < schema->count + schema->npaths; index++)
		if (path_columns_equal(schema->columns[index].path, &path))
			break;
	if (index == schema->count + schema->most_paths)
		return NULL;
	if (index == schema->count + schema->npaths)
		add_path_column(schema, path);
	return makeVar((int) scope->varno, (AttrNumber) (index + 1), schema->columns[index].type->oid,
				   -1, schema->columns[index].type->collation, 0);
}

/* The functions that take "@>" apart make sure beforehand that there is room. */
static Var *
variable_in_form(const Scope *scope, PathColumn path, PathForm form)
{
	path.form = form;
	return path_variable(scope, path);
}

static Expr *
equals_text(Var *column, Bytes value)
{
	return make_operator_call(
		TextEqualOperator, column,
		makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
				  PointerGetDatum(cstring_to_text_with_len(value.data, (int) value.len)), false,
				  false),
		DEFAULT_COLLATION_OID);
}

static Expr *
has_type(const Scope *scope, PathColumn path, const char *type)
{
	return equals_text(variable_in_form(scope, path, AS_TYPE), (Bytes){type, strlen(type)});
}

static Const *
make_varlena_const(Oid type, Bytes bytes, size_t header)
{
	char *copy = palloc(header + bytes.len);

	memcpy(copy + header, bytes.data, bytes.len);
	if (header > 0)
		SET_VARSIZE(copy, header + bytes.len);
	return makeConst(type, -1, InvalidOid, -1, PointerGetDatum(copy), false, false);
}

/* Tests a path that is known to have a value of the wanted one's type.  NULL if that is enough. */
static Expr *
contains_value(const Scope *scope, PathColumn path, JsonValue wanted)
{
	CoerceViaIO *cast = makeNode(CoerceViaIO);

	if (wanted.type == JENTRY_ISNULL || json_is_object(wanted))
		return NULL;
	if (wanted.type == JENTRY_ISCONTAINER)
		return (Expr *) makeFuncExpr(
			F_JSONB_CONTAINS, BOOLOID,
			list_make2(variable_in_form(scope, path, AS_VALUE),
					   make_varlena_const(JSONBOID, wanted.bytes, VARHDRSZ)),
			InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	if (wanted.type != JENTRY_ISNUMERIC)
		return equals_text(variable_in_form(scope, path, AS_TEXT), json_text(wanted));

	cast->arg = (Expr *) variable_in_form(scope, path, AS_TEXT);
	cast->resulttype = NUMERICOID;
	return make_operator_call(lookup_type_cache(NUMERICOID, TYPECACHE_EQ_OPR)->eq_opr, cast,
							  make_varlena_const(NUMERICOID, wanted.bytes, 0), InvalidOid);
}

static JsonValue
value_of(const Const *constant)
{
	const Jsonb *jsonb = DatumGetJsonbP(constant->constvalue);

	return json_root((Bytes){VARDATA(jsonb), VARSIZE(jsonb) - VARHDRSZ});
}

static bool
has_members(JsonValue value)
{
	return json_is_object(value) && json_members(value).count > 0;
}

static int
count_ends(JsonValue value)
{
	JsonMembers members = has_members(value) ? json_members(value) : (JsonMembers){0};
	int count = members.count == 0;
	Bytes key;

	check_stack_depth();
	while (json_next_member(&members, &key, &value))
		count += count_ends(value);
	return count;
}

/*
 * Adds the tests that a path has all that a wanted value has.  The type guards the cast to numeric.
 */
static List *
add_containment(List *tests, const Scope *scope, PathColumn path, JsonValue wanted)
{
	JsonMembers members;
	Bytes key;
	Expr *test;

	if (!has_members(wanted))
	{
		tests = lappend(tests, has_type(scope, path, json_type_name(wanted)));
		test = contains_value(scope, path, wanted);
		return test != NULL ? lappend(tests, test) : tests;
	}
	for (members = json_members(wanted); json_next_member(&members, &key, &wanted);)
		tests = add_containment(
			tests, scope, (PathColumn){path.document, key_path_append(path.keys, key)}, wanted);
	return tests;
}

static bool
has_room(const Scope *scope, const PathColumn *path, int paths, int columns)
{
	const Schema *schema = scope->schema;

	return paths > 0 && paths <= MAX_OPERATOR_PATHS && path->document < schema->count &&
		   schema->npaths + columns <= schema->most_paths;
}

/*
 * The tests are null where a path is absent, and "@>" is null only where the whole value is.  So if
 * that matters, we say: it is an object, and it is either null or passes the tests.
 */
static Expr *
take_apart_containment(const Scope *scope, PathColumn path, const Const *constant,
					   bool null_is_false)
{
	JsonValue wanted = value_of(constant);
	BooleanTest *passes = makeNode(BooleanTest);
	NullTest *is_null = makeNode(NullTest);

	if (!has_members(wanted) ||
		!has_room(scope, &path, count_ends(wanted), 2 * count_ends(wanted) + 1))
		return NULL;
	passes->arg = make_ands_explicit(add_containment(NIL, scope, path, wanted));
	if (null_is_false)
		return passes->arg;
	passes->booltesttype = IS_TRUE;
	is_null->arg = (Expr *) variable_in_form(scope, path, AS_TYPE);
	is_null->nulltesttype = IS_NULL;
	return make_andclause(
		list_make2(has_type(scope, path, "object"), make_orclause(list_make2(is_null, passes))));
}

static Expr *
take_apart_keys(const Scope *scope, PathColumn path, const Node *list, BoolExprType connective)
{
	List *tests = NIL;
	Datum *keys;
	int count;

	if (!unpack_keys(list, &keys, &count) || !has_room(scope, &path, count, count))
		return NULL;
	for (int i = 0; i < count; i++)
		tests = lappend(
			tests,
			path_variable(scope, (PathColumn){path.document,
											  key_path_append(path.keys, text_bytes(keys[i])),
											  AS_HAS_KEY}));
	return count > 1 ? makeBoolExpr(connective, tests, -1) : linitial(tests);
}

/* A path equals a scalar just where it has that type and that value. */
static Expr *
take_apart_equality(const Scope *scope, List *arguments)
{
	int side = is_constant(linitial(arguments), JSONBOID);
	PathColumn path;

	if (!is_constant(list_nth(arguments, 1 - side), JSONBOID) ||
		!find_value(scope->varno, list_nth(arguments, side), &path) || path.keys.depth == 0 ||
		value_of(list_nth(arguments, 1 - side)).type == JENTRY_ISCONTAINER ||
		!has_room(scope, &path, 1, 2))
		return NULL;
	return make_ands_explicit(
		add_containment(NIL, scope, path, value_of(list_nth(arguments, 1 - side))));
}

/*
 * Returns NULL unless it is "=", "@>", "<@", "?|" or "?&" with a constant that can be taken apart.
 */
static Expr *
take_apart(Rewriting *rewriting, Expr *expr, bool null_is_false)
{
	const Scope *scope = rewriting->scope;
	List *arguments;
	Oid function = function_of(expr, &arguments);
	int side = function == F_JSONB_CONTAINED;
	bool contains = function == F_JSONB_CONTAINS || function == F_JSONB_CONTAINED;
	const Node *constant;
	PathColumn path;

	if (function == F_JSONB_EQ)
		return take_apart_equality(scope, arguments);
	if ((!contains && function != F_JSONB_EXISTS_ANY && function != F_JSONB_EXISTS_ALL) ||
		!find_value(scope->varno, list_nth(arguments, side), &path))
		return NULL;
	constant = list_nth(arguments, 1 - side);
	if (contains)
		expr = is_constant(constant, JSONBOID)
				   ? take_apart_containment(scope, path, (Const *) constant, null_is_false)
				   : NULL;
	else
		expr = take_apart_keys(scope, path, constant,
							   function == F_JSONB_EXISTS_ANY ? OR_EXPR : AND_EXPR);
	rewriting->hides_operator |= expr != NULL && path.keys.depth == 0;
	return expr;
}

static Node *
rewrite(Node *node, Rewriting *rewriting)
{
	const Scope *scope = rewriting->scope;
	NullTest *test = (NullTest *) node;
	PathColumn path;
	Var *column;
	Expr *parts;

	if (node == NULL)
		return NULL;
	if (recognize_path(scope->varno, (Expr *) node, &path) &&
		(column = path_variable(scope, path)) != NULL)
	{
		rewriting->hides_operator |= path.form == AS_HAS_KEY && path.keys.depth == 1;
		column->varcollid = exprCollation(node);
		return (Node *) column;
	}

	/* Whether there is a value can be seen in the outline. */
	if (IsA(node, NullTest) && recognize_path(scope->varno, test->arg, &path) &&
		path.form == AS_VALUE && (column = variable_in_form(scope, path, AS_TYPE)) != NULL)
	{
		test = copyObject(test);
		test->arg = (Expr *) column;
		return (Node *) test;
	}
	parts = take_apart(rewriting, (Expr *) node, false);
	return parts != NULL ? (Node *) parts : expression_tree_mutator(node, rewrite, rewriting);
}

static Expr *
rewrite_qual(Expr *qual, Rewriting *rewriting)
{
	List *arguments = NIL;
	Expr *parts;
	ListCell *cell;

	check_stack_depth();
	if (!is_andclause(qual) && !is_orclause(qual))
	{
		parts = take_apart(rewriting, qual, true);
		return parts != NULL ? parts : (Expr *) rewrite((Node *) qual, rewriting);
	}
	foreach(cell, ((BoolExpr *) qual)->args)
		arguments = lappend(arguments, rewrite_qual(lfirst(cell), rewriting));
	return makeBoolExpr(((BoolExpr *) qual)->boolop, arguments, -1);
}

/* The executor would take a row that has our columns too for one of another type. */
static bool
may_have_paths(const Scope *scope, Expr *expr)
{
	Bitmapset *attributes = NULL;

	if (scope->schema->most_paths == 0 || contain_subplans((Node *) expr))
		return false;
	pull_varattnos((Node *) expr, scope->varno, &attributes);
	return !bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, attributes);
}

Expr *
use_path_columns(const Scope *scope, Expr *expr)
{
	return may_have_paths(scope, expr) ? (Expr *) rewrite((Node *) expr, &(Rewriting){scope})
									   : expr;
}

/* "value #>> '{}'", which is what "->>" makes of a value. */
static Node *
text_of_value(Var *value, Oid collation)
{
	Const *no_keys = makeConst(TEXTARRAYOID, -1, DEFAULT_COLLATION_OID, -1,
							   PointerGetDatum(construct_empty_array(TEXTOID)), false, false);

	return (Node *) makeFuncExpr(F_JSONB_EXTRACT_PATH_TEXT, TEXTOID, list_make2(value, no_keys),
								 collation, collation, COERCE_EXPLICIT_CALL);
}

/* A domain's constraints can be checked only on whole documents. */
static Node *
rewrite_output(Node *node, Scope *scope)
{
	PathColumn path;
	Var *column;

	if (node == NULL || !recognize_path(scope->varno, (Expr *) node, &path) ||
		scope->schema->columns[path.document].domain_checks != NULL ||
		(column = variable_in_form(scope, path, path.form == AS_TEXT ? AS_VALUE : path.form)) ==
			NULL)
		return expression_tree_mutator(node, rewrite_output, scope);
	return path.form == AS_TEXT ? text_of_value(column, exprCollation(node)) : (Node *) column;
}

List *
use_path_columns_in_outputs(const Scope *scope, List *outputs, List *quals)
{
	if (!may_have_paths(scope, (Expr *) list_make2(outputs, quals)))
		return outputs;
	return (List *) rewrite_output((Node *) outputs, unconstify(Scope *, scope));
}

Expr *
use_path_columns_in_qual(const Scope *scope, Expr *qual, bool *hides_operator)
{
	Rewriting rewriting = {scope};

	if (may_have_paths(scope, qual))
		qual = rewrite_qual(qual, &rewriting);
	*hides_operator = rewriting.hides_operator;
	return qual;
}

ColumnSet *
columns_read_by(const Scope *scope, List *exprs)
{
	Bitmapset *attributes = NULL;

	pull_varattnos((Node *) use_path_columns(scope, (Expr *) exprs), scope->varno, &attributes);
	return column_set_create(scope->schema, attributes);
}
