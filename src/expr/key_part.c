/*
 * key_part.c
 *	  One part of a locator's key: a column, or an expression of one column.
 *
 * A map's key is SQL text, in which $1, $2 and so on are the map's columns.  So it stays right when
 * they are renamed.  Only the writer and zoned_verify() parse that text.  A query compares the
 * "signature" of its own expression with the one that the file has in the statistic's basis.
 */
#include "postgres.h"

#include "compat.h"

#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "expr/attempt.h"
#include "expr/key_part.h"
#include "types/traits.h"

#define invalid_key(text, ...)                                                                     \
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),                                       \
			errmsg("invalid key in maps: \"%s\"", text), __VA_ARGS__)

#define KEY_HINT "Write an expression for each of the map's columns, like \"$1, lower($2)\"."

/* What the expression that is being parsed may refer to. */
typedef struct OwnColumn
{
	const char *text;
	int number;
	const ValueType *type;
} OwnColumn;

typedef struct KeyText
{
	const char *text;
	List *types;
} KeyText;

static bool
is_unfit_function(Oid function, void *unused)
{
	return function >= FirstGenbkiObjectId || func_volatile(function) != PROVOLATILE_IMMUTABLE;
}

/* Its bytes, since its text depends on settings. */
static bool
append_constant(StringInfo out, const Const *constant)
{
	const ValueType *type = value_type_create(constant->consttype, -1, InvalidOid);
	Bytes bytes;

	if (constant->constisnull)
		appendStringInfoString(out, "null");
	else if (type->form == FORM_INT || type->form == FORM_FLOAT)
		appendStringInfo(out, INT64_FORMAT, datum_to_int(type->oid, constant->constvalue));
	else if (type->form != FORM_TEXT)
	{
		bytes = datum_to_bytes(type, constant->constvalue);
		appendStringInfoChar(out, 'x');
		for (size_t i = 0; i < bytes.len; i++)
			appendStringInfo(out, "%02x", (uint8) bytes.data[i]);
	}
	return constant->constisnull || type->form != FORM_TEXT;
}

/* That of a float or a bytea depends on settings, though its function claims to be immutable. */
static bool
has_fixed_text(Expr *expr)
{
	const ValueType *type = value_type_create(exprType((Node *) expr), -1, InvalidOid);

	return type->form == FORM_INT || type->form == FORM_NUMERIC || type->form == FORM_STRING ||
		   type->oid == UUIDOID;
}

static bool append_signature(StringInfo out, Node *node);

static bool
append_call(StringInfo out, const char *name, List *arguments)
{
	ListCell *cell;

	appendStringInfo(out, "%s(", name);
	foreach(cell, arguments)
	{
		appendStringInfoString(out, cell == list_head(arguments) ? "" : ",");
		if (!append_signature(out, lfirst(cell)))
			return false;
	}
	appendStringInfoChar(out, ')');
	return true;
}

static bool
append_signature(StringInfo out, Node *node)
{
	Node *bare = node;
	bool is_known = true;

	check_stack_depth();
	while (IsA(bare, RelabelType))
		bare = (Node *) ((RelabelType *) bare)->arg;
	if (check_functions_in_node(bare, is_unfit_function, NULL) ||
		getBaseType(exprType(node)) >= FirstGenbkiObjectId)
		return false;

	if (IsA(bare, Var))
		appendStringInfoChar(out, '$');
	else if (IsA(bare, Const))
		is_known = append_constant(out, (Const *) bare);
	else if (IsA(bare, FuncExpr) && !((FuncExpr *) bare)->funcvariadic)
		is_known =
			append_call(out, get_func_name(((FuncExpr *) bare)->funcid), ((FuncExpr *) bare)->args);
	else if (IsA(bare, OpExpr))
		is_known =
			append_call(out, get_func_name(((OpExpr *) bare)->opfuncid), ((OpExpr *) bare)->args);
	else if (IsA(bare, CoerceViaIO) && has_fixed_text(((CoerceViaIO *) bare)->arg))
		is_known = append_call(out, "CAST", list_make1(((CoerceViaIO *) bare)->arg));
	else if (IsA(bare, CoalesceExpr))
		is_known = append_call(out, "COALESCE", ((CoalesceExpr *) bare)->args);
	else
		return false;

	if (OidIsValid(exprInputCollation(bare)))
		appendStringInfo(out, "[%s]", collation_signature(exprInputCollation(bare)));
	appendStringInfo(out, ":%s", value_type_create(exprType(node), -1, InvalidOid)->name);
	return is_known;
}

/*
 * Says all that the values of an expression of one column depend on.  NULL unless it is made of
 * PostgreSQL's own immutable functions, which no user can replace under a file.
 */
static char *
expression_signature(Expr *expr)
{
	StringInfo out = makeStringInfo();

	return append_signature(out, (Node *) expr) ? out->data : NULL;
}

const char *
key_part_basis(Expr *expr, const Hasher *hasher)
{
	const char *signature = expr != NULL ? expression_signature(expr) : NULL;

	if (expr == NULL || hasher->basis == NULL)
		return hasher->basis;
	return signature != NULL ? psprintf("%s of %s", hasher->basis, name_to_file(signature)) : NULL;
}

static Node *
refer_to_column(ParseState *state, ParamRef *reference)
{
	const OwnColumn *own = state->p_ref_hook_state;

	if (reference->number != own->number)
		invalid_key(own->text, errdetail("Its part %d may use only $%d.", own->number, own->number),
					errhint(KEY_HINT));
	return (Node *) makeVar(1, 1, own->type->oid, -1, own->type->collation, 0);
}

static bool
names_other_schema(const Node *node)
{
	List *names = IsA(node, TypeName)	? ((const TypeName *) node)->names
				  : IsA(node, FuncCall) ? ((const FuncCall *) node)->funcname
				  : IsA(node, A_Expr)	? ((const A_Expr *) node)->name
										: NIL;

	return list_length(names) > 2 ||
		   (list_length(names) == 2 && strcmp(strVal(linitial(names)), "pg_catalog") != 0);
}

/* The text may come from a file, and even parsing a literal of a user's type can run their code. */
static bool
has_unfit_syntax(Node *node, void *unused)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_TypeName:
		case T_TypeCast:
		case T_CollateClause:
		case T_CoalesceExpr:
		case T_FuncCall:
		case T_A_Expr:
		case T_A_Const:
		case T_ParamRef:
		case T_List:
			return names_other_schema(node) ||
				   raw_expression_tree_walker(node, has_unfit_syntax, NULL);
		default:
			return true;
	}
}

static bool
calls_unfit_function(Node *node, void *unused)
{
	return node != NULL && (check_functions_in_node(node, is_unfit_function, NULL) ||
							expression_tree_walker(node, calls_unfit_function, NULL));
}

static _Noreturn void
report_unfit_expression(const char *text)
{
	invalid_key(
		text,
		errdetail(
			"It can use only casts, COALESCE, and built-in functions and operators that are immutable, on columns and constants of the common types."));
}

/* Returns NULL if it is just the column. */
static Expr *
transform_part(Node *raw, OwnColumn own)
{
	ParseState *state = make_parsestate(NULL);
	Node *expr;

	state->p_paramref_hook = refer_to_column;
	state->p_ref_hook_state = &own;
	if (has_unfit_syntax(raw, NULL) ||
		(!IsA(raw, ParamRef) && own.type->oid >= FirstGenbkiObjectId))
		report_unfit_expression(own.text);
	expr = transformExpr(state, raw, EXPR_KIND_INDEX_EXPRESSION);
	assign_expr_collations(state, expr);
	if (calls_unfit_function(expr, NULL))
		report_unfit_expression(own.text);

	expr = (Node *) expression_planner((Expr *) expr);
	if (!contain_var_clause(expr))
		invalid_key(own.text, errdetail("Its part %d does not use $%d.", own.number, own.number),
					errhint(KEY_HINT));
	if (!IsA(expr, Var) && expression_signature((Expr *) expr) == NULL)
		report_unfit_expression(own.text);
	return IsA(expr, Var) ? NULL : (Expr *) expr;
}

/* A key's text must mean the same in every session.  Returns the level for AtEOXact_GUC(). */
static int
pin_settings(void)
{
	static const char *const settings[][2] = {{"search_path", "pg_catalog, pg_temp"},
											  {"DateStyle", "ISO, MDY"},
											  {"IntervalStyle", "postgres"},
											  {"TimeZone", "UTC"},
											  {"extra_float_digits", "1"},
											  {"bytea_output", "hex"},
											  {"standard_conforming_strings", "on"},
											  {"quote_all_identifiers", "off"}};
	int level = NewGUCNestLevel();

	for (size_t i = 0; i < lengthof(settings); i++)
		(void) set_config_option(settings[i][0], settings[i][1], PGC_USERSET, PGC_S_SESSION,
								 GUC_ACTION_SAVE, true, 0, false);
	return level;
}

static void
name_key_in_error(void *text)
{
	errposition(0);
	errcontext("key \"%s\" of a map", (const char *) text);
}

static List *
parse_expressions(const char *text, List *types)
{
	ErrorContextCallback context = {error_context_stack, name_key_in_error,
									unconstify(char *, text)};
	int level = pin_settings();
	SelectStmt *bare = makeNode(SelectStmt);
	SelectStmt *select;
	List *exprs = NIL;
	ListCell *cell;

	error_context_stack = &context;
	select = (SelectStmt *) linitial_node(RawStmt, raw_parser(text, RAW_PARSE_PLPGSQL_EXPR))->stmt;
	bare->targetList = select->targetList;
	bare->limitOption = select->limitOption;
	if (!equal(select, bare) || list_length(select->targetList) != list_length(types))
		invalid_key(text, errhint(KEY_HINT));
	foreach(cell, select->targetList)
	{
		int i = foreach_current_index(cell);

		exprs = lappend(exprs, transform_part(lfirst_node(ResTarget, cell)->val,
											  (OwnColumn){text, i + 1, list_nth(types, i)}));
	}
	AtEOXact_GUC(true, level);
	error_context_stack = context.previous;
	return exprs;
}

List *
parse_key(const char *text, List *types)
{
	List *exprs = text != NULL ? parse_expressions(text, types) : NIL;
	List *parts = NIL;
	ListCell *cell;

	foreach(cell, types)
	{
		KeyPart *part = palloc0(sizeof(KeyPart));
		const ValueType *type = part->column_type = lfirst(cell);

		part->expr = text != NULL ? list_nth(exprs, foreach_current_index(cell)) : NULL;
		if (part->expr != NULL)
			type = value_type_create(exprType((Node *) part->expr), -1,
									 exprCollation((Node *) part->expr));
		part->hasher = hasher_create(type, type->collation);
		part->basis = key_part_basis(part->expr, part->hasher);
		if (part->basis == NULL && text != NULL)
			invalid_key(text, errdetail("Type %s cannot be hashed.", format_type_be(type->oid)));
		parts = lappend(parts, part);
	}
	return parts;
}

static void
try_parsing(void *arg)
{
	(void) parse_key(((KeyText *) arg)->text, ((KeyText *) arg)->types);
}

bool
key_suits_types(const char *text, List *types)
{
	return attempt_in_subtransaction(try_parsing, &(KeyText){text, types}) == NULL;
}

static Node *
var_to_parameter(Node *node, void *unused)
{
	Param *parameter;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, var_to_parameter, NULL);
	parameter = makeNode(Param);
	parameter->paramkind = PARAM_EXTERN;
	parameter->paramid = 1;
	parameter->paramtype = exprType(node);
	parameter->paramtypmod = -1;
	return (Node *) parameter;
}

/* The text may lose something, such as a COLLATE.  Then no query would match the map. */
char *
key_text(Expr *expr, const ValueType *column_type)
{
	const char *signature = expression_signature(expr);
	List *types = list_make1(unconstify(ValueType *, column_type));
	Expr *parsed = NULL;
	char *text;
	int level;

	if (signature == NULL)
		return NULL;
	level = pin_settings();
	text = deparse_expression(var_to_parameter((Node *) expr, NULL), NIL, false, false);
	AtEOXact_GUC(true, level);
	if (key_suits_types(text, types))
		parsed = ((KeyPart *) linitial(parse_key(text, types)))->expr;
	return parsed != NULL && strcmp(expression_signature(parsed), signature) == 0 ? text : NULL;
}
