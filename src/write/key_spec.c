/*
 * key_spec.c
 *	  The option "order_by", parsed and checked.
 *
 * Both list columns as SQL does: a name is folded to lower case unless it is quoted.  order_by goes
 * through PostgreSQL's grammar, as the rest of an ORDER BY clause, but is never run.
 */
#include "postgres.h"

#include "compat.h"

#include "nodes/makefuncs.h"
#include "nodes/parsenodes.h"
#include "parser/parse_oper.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/varlena.h"

#include "write/key_spec.h"
#include "write/map_spec.h"

static void
name_option_in_error(void *text)
{
	/* The position would be one in the statement that we made up. */
	errposition(0);
	errcontext("order_by \"%s\"", (char *) text);
}

static _Noreturn void
report_bad_order(void)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("order_by must be a list of columns"),
			errhint("Write it like 'account_id, ts DESC'. Quote a name that is a reserved word."));
}

static OrderKey *
make_order_key(const SortBy *item)
{
	const ColumnRef *column = (ColumnRef *) item->node;
	OrderKey *key = palloc(sizeof(OrderKey));

	if (!IsA(column, ColumnRef) || list_length(column->fields) != 1 ||
		item->sortby_dir == SORTBY_USING)
		report_bad_order();
	key->column = strVal(linitial(column->fields));
	key->descending = item->sortby_dir == SORTBY_DESC;
	key->nulls_first = item->sortby_nulls == SORTBY_NULLS_DEFAULT
						   ? key->descending
						   : item->sortby_nulls == SORTBY_NULLS_FIRST;
	return key;
}

List *
parse_order_by(const char *text)
{
	ErrorContextCallback context = {error_context_stack, name_option_in_error, pstrdup(text)};
	SelectStmt *bare = makeNode(SelectStmt);
	SelectStmt *select;
	List *statements;
	List *keys = NIL;
	ListCell *cell;

	error_context_stack = &context;
	statements = raw_parser(psprintf("SELECT ORDER BY %s", text), RAW_PARSE_DEFAULT);
	select = castNode(SelectStmt, linitial_node(RawStmt, statements)->stmt);
	bare->sortClause = select->sortClause;
	if (list_length(statements) != 1 || !equal(select, bare))
		report_bad_order();
	foreach(cell, select->sortClause)
		keys = lappend(keys, make_order_key(lfirst_node(SortBy, cell)));
	error_context_stack = context.previous;
	return keys;
}

char *
order_by_to_text(List *keys)
{
	StringInfo text = makeStringInfo();
	ListCell *cell;

	foreach(cell, keys)
	{
		const OrderKey *key = lfirst(cell);

		appendStringInfo(text, "%s%s%s", text->len > 0 ? ", " : "", quote_identifier(key->column),
						 key->descending ? " DESC" : "");
		if (key->nulls_first != key->descending)
			appendStringInfoString(text, key->nulls_first ? " NULLS FIRST" : " NULLS LAST");
	}
	return text->data;
}

AttrNumber
find_attribute(TupleDesc descriptor, const char *name)
{
	List *names = NIL;
	List *numbers = NIL;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);

		if (attribute->attisdropped || is_virtual_column(attribute))
			continue;
		names = lappend(names, NameStr(attribute->attname));
		numbers = lappend_int(numbers, i + 1);
	}
	return (AttrNumber) list_nth_int(numbers, find_name("column", name, names, NULL));
}

static Oid
sort_operator(const OrderKey *key, Form_pg_attribute attribute)
{
	Oid less;
	Oid greater;

	get_sort_group_operators(attribute->atttypid, true, false, true, &less, NULL, &greater, NULL);
	return key->descending ? greater : less;
}

SortSupport
prepare_comparisons(List *keys, TupleDesc descriptor)
{
	SortSupport comparisons = palloc(list_length(keys) * sizeof(SortSupportData));

	for (int i = 0; i < list_length(keys); i++)
	{
		const OrderKey *key = list_nth(keys, i);
		AttrNumber number = find_attribute(descriptor, key->column);
		Form_pg_attribute attribute = TupleDescAttr(descriptor, number - 1);

		comparisons[i] =
			(SortSupportData){CurrentMemoryContext, attribute->attcollation,
							  .ssup_nulls_first = key->nulls_first, .ssup_attno = number};
		PrepareSortSupportFromOrderingOp(sort_operator(key, attribute), &comparisons[i]);
	}
	return comparisons;
}

Tuplesortstate *
begin_sort(List *keys, TupleDesc descriptor, int memory_kb)
{
	int count = list_length(keys);
	AttrNumber *columns = palloc(count * sizeof(AttrNumber));
	Oid *operators = palloc(count * sizeof(Oid));
	Oid *collations = palloc(count * sizeof(Oid));
	bool *nulls_first = palloc(count * sizeof(bool));

	for (int i = 0; i < count; i++)
	{
		const OrderKey *key = list_nth(keys, i);
		Form_pg_attribute attribute;

		columns[i] = find_attribute(descriptor, key->column);
		attribute = TupleDescAttr(descriptor, columns[i] - 1);
		operators[i] = sort_operator(key, attribute);
		collations[i] = attribute->attcollation;
		nulls_first[i] = key->nulls_first;
	}
	return tuplesort_begin_heap(descriptor, count, columns, operators, collations, nulls_first,
								memory_kb, NULL, TUPLESORT_NONE);
}
