/*
 * compile.c
 *	  From PostgreSQL's expressions to nodes that work on vectors.
 *
 * PostgreSQL's executor evaluates an expression for one row at a time, at some tens of
 * nanoseconds for each.  A kernel does one operation for a whole batch, at about one.  So we
 * compile as much of an expression as we can into kernels, and leave the rest to the executor.
 * Quals, group keys and the arguments of aggregates are all compiled here.
 *
 * The hard part is errors.  PostgreSQL raises one only for a row that reaches the failing part
 * of an expression: "x <> 0 AND 1 / x > 1" must not divide by zero.  We keep to that with two
 * rules.  A kernel gives up rather than fail, and the executor then redoes its batch.  And only
 * "safe" nodes, which consist of such kernels alone, are ever given rows that the executor might
 * not have shown them.  A kernel that is marked may_raise does not keep the first rule, so its
 * node is never safe.  scan/filter.c runs the safe quals first, and the others in their order.
 *
 * values.c and logic.c have the nodes, by_row.c calls the executor, and functions.c says which
 * functions have kernels.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"

#include "expr/functions.h"
#include "expr/node.h"

static VectorExpr *try_boolean(EvalContext *context, Expr *expr, SharedMatchers *shared);

static VectorExpr *
make_executor_node(EvalContext *context, Expr *expr)
{
	static const NodeMethods none = {0};

	return node_create(sizeof(VectorExpr), &none, context, expr, NIL);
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
		(stored->oid != type->oid && (stored->form != FORM_STRING || type->form != FORM_STRING)))
		return NULL;
	return make_column_node(context, expr, column);
}

static VectorExpr *
try_call(EvalContext *context, Expr *expr, Oid function, List *arguments)
{
	const Kernel *kernel = known_function(function)->kernel;
	List *inputs = NIL;
	ListCell *cell;

	if (kernel == NULL)
		return NULL;
	foreach(cell, arguments)
	{
		if (kernel->varying_argument == EVERY_ARGUMENT ||
			kernel->varying_argument == foreach_current_index(cell))
			inputs = lappend(inputs, compile_value(context, lfirst(cell)));
		else if (contain_var_clause(lfirst(cell)))
			return NULL;
	}
	return make_call_node(context, expr, function, exprInputCollation((Node *) expr), arguments,
						  inputs);
}

VectorExpr *
compile_value(EvalContext *context, Expr *expr)
{
	const ValueType *type =
		value_type_create(exprType((Node *) expr), -1, exprCollation((Node *) expr));
	VectorExpr *node = try_column(context, expr, type);

	check_stack_depth();
	if (node == NULL && !contain_var_clause((Node *) expr))
		node = make_fixed_node(context, expr);
	if (node == NULL && IsA(expr, OpExpr))
		node = try_call(context, expr, ((OpExpr *) expr)->opfuncid, ((OpExpr *) expr)->args);
	if (node == NULL && IsA(expr, FuncExpr))
		node = try_call(context, expr, ((FuncExpr *) expr)->funcid, ((FuncExpr *) expr)->args);
	if (node == NULL && type->oid == BOOLOID)
		node = try_boolean(context, expr, NULL);
	if (node == NULL)
		node = make_executor_node(context, expr);
	node->type = type;
	return node;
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
		operand = condition != NULL ? compile_value(context, condition->operand) : NULL;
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
