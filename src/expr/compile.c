/*
 * compile.c
 *	  From PostgreSQL's expressions to nodes that work on vectors.
 *
 * PostgreSQL's executor evaluates an expression for one row at a time, at some tens of
 * nanoseconds for each.  A kernel does one operation for a whole batch, at about one.  So we
 * compile as much of an expression as we can into kernels, and leave the rest to the executor.
 * Quals, group keys and the arguments of aggregates are all compiled here.
 *
 * The hard part is errors.  PostgreSQL raises one only for a row that reaches the failing part of
 * an expression: "x <> 0 AND 1 / x > 1" must not divide by zero.  We keep to that with two rules.
 * A kernel gives up rather than fail, and the executor then redoes its batch.  And only "safe"
 * nodes, which consist of such kernels alone, are ever given rows that the executor might not have
 * shown them.  scan/filter.c runs the safe quals first, and the others in their order.
 *
 * values.c, logic.c, compare.c and choice.c have the nodes, by_row.c calls the executor, and
 * functions.c says which functions have kernels.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "codec/intern.h"
#include "expr/functions.h"
#include "expr/node.h"
#include "expr/paths.h"

static VectorExpr *compile_node(EvalContext *context, Expr *expr);
static VectorExpr *try_boolean(EvalContext *context, Expr *expr, SharedMatchers *shared);

static VectorExpr *
make_executor_node(EvalContext *context, Expr *expr)
{
	static const NodeMethods none = {0};

	return node_create(sizeof(VectorExpr), &none, context, expr, NIL);
}

/* Is it a Boolean that, if it has a kernel at all, has one that gives values? */
static bool
is_flag(Expr *expr)
{
	return IsA(expr, CaseExpr) || IsA(expr, CoalesceExpr) || IsA(expr, NullIfExpr) ||
		   IsA(expr, MinMaxExpr) || kernel_call_in(expr).known.kernel != NULL;
}

/* Each try_ function returns NULL if the expression is not of its kind, or has no kernel. */
static VectorExpr *
try_column(EvalContext *context, Expr *expr, const ValueType *type)
{
	int column = plain_column(&context->scope, (Node *) expr);
	const ValueType *stored =
		column != NO_COLUMN ? context->scope.schema->columns[column].type : NULL;

	/* Relabelling may change a value's meaning, as from int4 to oid. */
	if (stored == NULL ||
		(stored->oid != type->oid &&
		 (stored->form != type->form || (type->form != FORM_STRING && type->form != FORM_ADDRESS))))
		return NULL;
	return make_column_node(context, expr, column);
}

/* As for COLLATE, or a cast between text and varchar. */
static VectorExpr *
try_relabelling(EvalContext *context, Expr *expr, const ValueType *type)
{
	Expr *inner = IsA(expr, RelabelType) ? ((RelabelType *) expr)->arg : NULL;

	if (inner == NULL || type->form != FORM_STRING ||
		value_type_create(exprType((Node *) inner), -1, InvalidOid)->form != FORM_STRING)
		return NULL;
	return compile_node(context, inner);
}

static VectorExpr *
try_call(EvalContext *context, Expr *expr)
{
	Call call = kernel_call_in(expr);
	const Kernel *kernel = call.known.kernel;
	List *inputs = NIL;
	ListCell *cell;

	if (kernel == NULL)
		return NULL;
	foreach(cell, call.arguments)
		if (kernel->varying_argument != EVERY_ARGUMENT &&
			kernel->varying_argument != foreach_current_index(cell) &&
			contain_var_clause(lfirst(cell)))
			return NULL;
	foreach(cell, call.arguments)
		if (kernel->varying_argument == EVERY_ARGUMENT ||
			kernel->varying_argument == foreach_current_index(cell))
			inputs = lappend(inputs, compile_node(context, lfirst(cell)));
	return make_call_node(context, expr, call, inputs);
}

static List *
compile_each(EvalContext *context, List *exprs)
{
	List *nodes = NIL;
	ListCell *cell;

	foreach(cell, exprs)
		nodes = lappend(nodes, compile_node(context, lfirst(cell)));
	return nodes;
}

/* "CASE x WHEN y" has a stand-in for x on the left of each "=".  NULL if it is not found there. */
static Expr *
put_in_operand(Expr *test, Expr *operand)
{
	Expr *copy = copyObject(test);
	Expr **place = &copy;

	while (!IsA(*place, CaseTestExpr))
	{
		if (IsA(*place, RelabelType))
			place = &((RelabelType *) *place)->arg;
		else if (call_in(*place).arguments != NIL)
			place = (Expr **) &linitial(call_in(*place).arguments);
		else
			return NULL;
	}
	*place = operand;
	return copy;
}

/* Each condition and its result, and then the default.  NIL if they cannot be made. */
static List *
parts_of_case(const CaseExpr *choice)
{
	List *parts = NIL;
	ListCell *cell;

	foreach(cell, choice->args)
	{
		const CaseWhen *when = lfirst(cell);
		Expr *test = choice->arg != NULL ? put_in_operand(when->expr, choice->arg) : when->expr;

		if (test == NULL)
			return NIL;
		parts = lappend(lappend(parts, test), when->result);
	}
	return lappend(parts, choice->defresult);
}

static List *
parts_of_nullif(const NullIfExpr *call)
{
	Expr *first = linitial(call->args);

	if (exprType((Node *) first) != call->opresulttype || !op_strict(call->opno))
		return NIL;
	return list_make3(make_operator_call(call->opno, first, lsecond(call->args), call->inputcollid),
					  makeNullConst(call->opresulttype, -1, call->opcollid), first);
}

/*
 * The tests of a simple CASE or a NULLIF each have a copy of its operand.  Kernels compute that
 * once, but the executor would do so for each test.  It is then better given the whole.
 */
static bool
repeats_work_by_row(const Expr *expr, List *inputs)
{
	const Node *operand = IsA(expr, CaseExpr)	  ? (Node *) ((CaseExpr *) expr)->arg
						  : IsA(expr, NullIfExpr) ? linitial(((NullIfExpr *) expr)->args)
												  : NULL;

	for (int i = 0; operand != NULL && i + 1 < list_length(inputs); i += 2)
		if (!vector_expr_is_safe(list_nth(inputs, i)) && !IsA(operand, Var))
			return true;
	return false;
}

static VectorExpr *
try_choice(EvalContext *context, Expr *expr, const ValueType *type)
{
	const MinMaxExpr *extreme = (MinMaxExpr *) expr;
	ChoiceKind kind = CHOICE_CASE;
	List *parts = NIL;
	List *inputs;

	if (!is_native(type))
		return NULL;
	if (IsA(expr, CaseExpr))
		parts = parts_of_case((CaseExpr *) expr);
	else if (IsA(expr, NullIfExpr))
		parts = parts_of_nullif((NullIfExpr *) expr);
	else if (IsA(expr, CoalesceExpr))
	{
		kind = CHOICE_COALESCE;
		parts = ((CoalesceExpr *) expr)->args;
	}
	else if (IsA(expr, MinMaxExpr) && type->form <= FORM_NUMERIC)
	{
		kind = extreme->op == IS_GREATEST ? CHOICE_GREATEST : CHOICE_LEAST;
		parts = extreme->args;
	}
	if (parts == NIL)
		return NULL;
	inputs = compile_each(context, parts);
	return repeats_work_by_row(expr, inputs) ? NULL : make_choice_node(context, expr, kind, inputs);
}

static VectorExpr *
compile_anew(EvalContext *context, Expr *expr)
{
	const ValueType *type =
		value_type_create(exprType((Node *) expr), -1, exprCollation((Node *) expr));
	VectorExpr *node = try_column(context, expr, type);

	check_stack_depth();
	if (node == NULL && !contain_var_clause((Node *) expr))
		node = make_fixed_node(context, expr);
	if (node == NULL)
		node = try_relabelling(context, expr, type);
	if (node == NULL)
		node = try_call(context, expr);
	if (node == NULL)
		node = try_choice(context, expr, type);
	if (node == NULL && type->oid == BOOLOID && !is_flag(expr))
		node = try_boolean(context, expr, NULL);
	if (node == NULL)
		node = make_executor_node(context, expr);
	node->type = type;
	return node;
}

/* An expression that stands in several places, as the operand of a CASE does, gets one node. */
static VectorExpr *
compile_node(EvalContext *context, Expr *expr)
{
	VectorExpr *node;
	int id;

	if (IsA(expr, Var) || IsA(expr, Const))
		return compile_anew(context, expr);
	if (context->compiled == NULL)
		context->compiled = interner_create(context->memory);
	id = (int) intern_int(context->compiled, (int64) (uintptr_t) expr);
	if (id < list_length(context->values))
		return list_nth(context->values, id);

	context->values = lappend(context->values, NULL);
	node = compile_anew(context, expr);
	lfirst(list_nth_cell(context->values, id)) = node;
	return node;
}

VectorExpr *
compile_value(EvalContext *context, Expr *expr)
{
	/* Its caller holds on to its vectors, so it shares no node with the caller's other values. */
	if (context->compiled != NULL)
		interner_reset(context->compiled);
	context->values = NIL;
	return compile_node(context, use_path_columns(&context->scope, expr));
}

static Matcher *
find_shared(SharedMatchers *shared, const Expr *expr)
{
	int count = shared != NULL ? list_length(shared->matchers) : 0;

	for (int tried = 0; tried < count; tried++)
	{
		int i = (shared->next + tried) % count;
		Matcher *matcher = list_nth(shared->matchers, i);

		if (matcher->condition->expr == expr)
		{
			shared->next = i + 1;
			return matcher;
		}
	}
	return NULL;
}

static bool
may_have_kernel(const Condition *condition)
{
	return condition->kind != CONDITION_OTHER && condition->kind != CONDITION_OPAQUE;
}

static VectorExpr *
try_condition(EvalContext *context, Expr *expr, SharedMatchers *shared)
{
	Matcher *matcher = find_shared(shared, expr);
	const Condition *condition =
		matcher != NULL ? matcher->condition : condition_on_column(&context->scope, expr);
	VectorExpr *operand = NULL;

	if (matcher != NULL && may_have_kernel(condition))
		return make_match_node(context, matcher, true, NULL);

	if (!may_have_kernel(condition))
	{
		condition = condition_on_operand(&context->scope, expr);
		operand = condition != NULL ? compile_node(context, condition->operand) : NULL;
		if (operand == NULL || !operand->is_safe)
			return NULL;
	}

	/* The node will evaluate the argument itself, whether or not any row would get that far. */
	if (condition->argument != NULL && !is_const_or_extern_param(condition->argument))
		return NULL;
	return make_match_node(context, matcher_create(condition), false, operand);
}

static VectorExpr *
try_connective(EvalContext *context, Expr *expr, const BoolExpr *connective, SharedMatchers *shared)
{
	List *inputs = NIL;
	ListCell *cell;

	foreach(cell, connective->args)
	{
		inputs = lappend(inputs, try_boolean(context, lfirst(cell), shared));
		if (llast(inputs) == NULL)
			return NULL;
	}
	return make_connective_node(context, expr, connective->boolop == AND_EXPR, inputs);
}

static VectorExpr *
try_flag(EvalContext *context, Expr *expr)
{
	VectorExpr *operand = is_flag(expr) ? compile_node(context, expr) : NULL;

	return operand != NULL && operand->is_safe ? make_flag_node(context, operand) : NULL;
}

static VectorExpr *
try_comparison(EvalContext *context, Expr *expr)
{
	OpExpr *call = (OpExpr *) expr;
	List *inputs;

	if (!IsA(expr, OpExpr) || !can_compare_vectors(call) ||
		!contain_var_clause(linitial(call->args)) || !contain_var_clause(lsecond(call->args)))
		return NULL;
	inputs = compile_each(context, call->args);
	if (!vector_expr_is_safe(linitial(inputs)) || !vector_expr_is_safe(lsecond(inputs)))
		return NULL;
	return make_comparison_node(context, call, inputs);
}

/* The node is always a safe one. */
static VectorExpr *
try_boolean(EvalContext *context, Expr *expr, SharedMatchers *shared)
{
	TruthTable table;
	Expr *tested = truth_table_of(expr, &table);
	BoolExpr *spelled_out;
	VectorExpr *node;

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (is_andclause(expr) || is_orclause(expr))
		return try_connective(context, expr, (BoolExpr *) expr, shared);
	if (tested != NULL)
	{
		node = try_boolean(context, tested, shared);
		return node != NULL ? make_truth_test_node(context, expr, table, node) : NULL;
	}

	node = try_condition(context, expr, shared);
	if (node == NULL)
		node = try_comparison(context, expr);
	if (node == NULL)
		node = try_flag(context, expr);
	if (node == NULL && (spelled_out = spell_out_list(expr)) != NULL)
		node = try_connective(context, expr, spelled_out, NULL);
	return node;
}

VectorExpr *
compile_opaque_qual(EvalContext *context, Expr *expr)
{
	VectorExpr *node = make_executor_node(context, expr);

	/* The executor must know of a subplan before it starts. */
	if (context->parent != NULL && contain_subplans((Node *) expr))
		by_row_prepare(node);
	return node;
}

VectorExpr *
compile_qual(EvalContext *context, Expr *expr, SharedMatchers *shared)
{
	VectorExpr *node = try_boolean(context, expr, shared);

	return node != NULL ? node : compile_opaque_qual(context, expr);
}
