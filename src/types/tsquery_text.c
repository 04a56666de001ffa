/*
 * tsquery_text.c
 *	  A text for tsquery that reads back as the same tree.
 *
 * tsqueryout() prints "a & (b & c)" without its parentheses.  That reads back as
 * "(a & b) & c", which matches the same documents but is not equal to it.  We print
 * the same syntax, and keep the parentheses.
 */
#include "postgres.h"

#include "compat.h"

#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "tsearch/ts_type.h"
#include "utils/fmgrprotos.h"

#include "types/tsquery_text.h"

static void
put_operand(StringInfo out, TSQuery query, const QueryOperand *operand)
{
	const char *word = GETOPERAND(query) + operand->distance;

	appendStringInfoChar(out, '\'');
	for (uint32 i = 0; i < operand->length; i++)
	{
		if (word[i] == '\'' || word[i] == '\\')
			appendStringInfoChar(out, word[i]);
		appendStringInfoChar(out, word[i]);
	}
	appendStringInfoChar(out, '\'');

	if (operand->prefix || operand->weight != 0)
		appendStringInfoString(out, operand->prefix ? ":*" : ":");

	/* The weights A to D are bits 3 to 0. */
	for (int bit = 3; bit >= 0; bit--)
		if (operand->weight & (1 << bit))
			appendStringInfoChar(out, (char) ('D' - bit));
}

static void
put_item(StringInfo out, TSQuery query, const QueryItem *item, bool in_parentheses)
{
	const QueryOperator *node = &item->qoperator;

	check_stack_depth();
	if (item->type == QI_VAL)
	{
		put_operand(out, query, &item->qoperand);
		return;
	}
	if (node->oper == OP_NOT)
	{
		appendStringInfoChar(out, '!');
		put_item(out, query, item + 1, true);
		return;
	}

	if (in_parentheses)
		appendStringInfoString(out, "( ");

	/* Operators group to the left, so a chain of one operator needs no parentheses there. */
	put_item(out, query, item + node->left, item[node->left].qoperator.oper != node->oper);
	if (node->oper == OP_PHRASE)
		appendStringInfo(out, " <%d> ", node->distance);
	else
		appendStringInfoString(out, node->oper == OP_AND ? " & " : " | ");
	put_item(out, query, item + 1, true);

	if (in_parentheses)
		appendStringInfoString(out, " )");
}

char *
tsquery_to_text(Datum datum)
{
	TSQuery query = DatumGetTSQuery(datum);
	StringInfo out = makeStringInfo();

	if (query->size > 0)
		put_item(out, query, GETQUERY(query), false);
	return out->data;
}

Datum
tsquery_from_text(char *text)
{
	TSQuery empty;

	if (text[0] != '\0')
		return DirectFunctionCall1(tsqueryin, CStringGetDatum(text));

	/* tsqueryin() would send a notice for each one. */
	empty = palloc0(HDRSIZETQ);
	SET_VARSIZE(empty, HDRSIZETQ);
	return TSQueryGetDatum(empty);
}
