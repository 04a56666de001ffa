/*
 * columns.c
 *	  Gives a file table's added columns their values in the files that lack them.
 *
 * A column's default is kept in the option "backfill", much as a heap keeps it in attmissingval.
 * See catalog/declaration.c for how that is read.
 */
#include "postgres.h"

#include "compat.h"

#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "ddl/columns.h"
#include "ddl/table_options.h"
#include "types/text_form.h"

static Form_pg_attribute
attribute_of(Relation relation, AttrNumber column)
{
	return TupleDescAttr(RelationGetDescr(relation), column - 1);
}

/*
 * In "ADD c int DEFAULT 1, ALTER c SET DEFAULT 2" the old rows get 1, which the catalog no longer
 * has.  Returns the column's definition if the statement is of that kind.
 */
static const ColumnDef *
find_overridden_definition(const Node *statement, const char *name)
{
	const ColumnDef *definition = NULL;
	bool is_overridden = false;
	ListCell *cell;

	foreach(cell, IsA(statement, AlterTableStmt) ? ((AlterTableStmt *) statement)->cmds : NIL)
	{
		const AlterTableCmd *command = lfirst(cell);

		if (command->subtype == AT_AddColumn &&
			strcmp(castNode(ColumnDef, command->def)->colname, name) == 0)
			definition = castNode(ColumnDef, command->def);
		is_overridden |= command->subtype == AT_ColumnDefault && strcmp(command->name, name) == 0;
	}
	return is_overridden ? definition : NULL;
}

/* A new column owns a sequence only if it is a serial one.  NULL if it is not. */
static Node *
serial_default(Form_pg_attribute attribute)
{
	ListCell *cell;

	foreach(cell, getOwnedSequences(attribute->attrelid))
	{
		NextValueExpr *next = makeNode(NextValueExpr);
		Oid table;
		int32 column;

		next->seqid = lfirst_oid(cell);
		next->typeId = attribute->atttypid;
		if (sequenceIsOwned(next->seqid, DEPENDENCY_AUTO, &table, &column) &&
			column == attribute->attnum)
			return (Node *) next;
	}
	return NULL;
}

static Node *
declared_default(const ColumnDef *definition, Form_pg_attribute attribute)
{
	Node *raw = definition->raw_default;
	Node *serial = serial_default(attribute);
	ListCell *cell;

	foreach(cell, definition->constraints)
		if (lfirst_node(Constraint, cell)->contype == CONSTR_DEFAULT)
			raw = lfirst_node(Constraint, cell)->raw_expr;
	if (raw == NULL)
		return serial != NULL ? serial : get_typdefault(attribute->atttypid);
	return cookDefault(make_parsestate(NULL), raw, attribute->atttypid, attribute->atttypmod,
					   definition->colname, '\0');
}

Expr *
added_column_value(Relation relation, AttrNumber column, const Node *statement)
{
	Form_pg_attribute attribute = attribute_of(relation, column);
	const ColumnDef *definition =
		find_overridden_definition(statement, NameStr(attribute->attname));
	Node *value = definition != NULL ? declared_default(definition, attribute)
									 : build_column_default(relation, column);

	/* A null must pass the domain's constraints too. */
	if (value == NULL && DomainHasConstraints(attribute->atttypid))
		value =
			(Node *) makeNullConst(getBaseType(attribute->atttypid), -1, attribute->attcollation);
	if (value == NULL)
		return NULL;
	return (Expr *) coerce_to_target_type(NULL, value, exprType(value), attribute->atttypid,
										  attribute->atttypmod, COERCION_ASSIGNMENT,
										  COERCE_IMPLICIT_CAST, -1);
}

void
set_backfill(Relation relation, AttrNumber column, const char *option, Expr *value)
{
	EState *estate = CreateExecutorState();
	TextForm *form = text_form_create(getBaseType(attribute_of(relation, column)->atttypid), -1);
	bool isnull;
	Datum datum = ExecEvalExprSwitchContext(ExecPrepareExpr(value, estate),
											GetPerTupleExprContext(estate), &isnull);

	set_column_option(RelationGetRelid(relation), column, option,
					  isnull ? NULL : text_form_write(form, datum).data);
	FreeExecutorState(estate);
}
