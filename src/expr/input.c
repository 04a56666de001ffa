/*
 * input.c
 *	  From vectors to the slots that PostgreSQL's executor works on.
 */
#include "postgres.h"

#include "compat.h"

#include "access/sysattr.h"
#include "executor/executor.h"

#include "expr/input.h"

ColumnSet *
column_set_create(const Schema *schema, const Bitmapset *attributes)
{
	ColumnSet *set = palloc0(sizeof(ColumnSet));
	bool whole_row = bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, attributes);
	int most = whole_row ? schema->count : bms_num_members(attributes);

	set->columns = palloc(most * sizeof(int));
	set->vectors = palloc(most * sizeof(Vector *));
	for (int i = 0; i < schema->count + (whole_row ? 0 : schema->npaths); i++)
		if (schema->columns[i].name != NULL &&
			(whole_row || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, attributes)))
			set->columns[set->count++] = i;
	return set;
}

TupleTableSlot *
make_row_slot(const Schema *schema)
{
	TupleTableSlot *slot =
		MakeSingleTupleTableSlot(CreateTupleDescCopy(schema->descriptor), &TTSOpsVirtual);

	ExecStoreAllNullTuple(slot);
	slot->tts_tableOid = schema->relation;
	return slot;
}

TupleTableSlot *
make_slot_with_paths(const Schema *schema)
{
	TupleDesc descriptor = CreateTemplateTupleDesc(schema->count + schema->npaths);
	Schema wider = *schema;

	for (int i = 1; i <= descriptor->natts; i++)
		if (i <= schema->count)
			TupleDescCopyEntry(descriptor, (AttrNumber) i, schema->descriptor, (AttrNumber) i);
		else
			TupleDescInitEntry(descriptor, (AttrNumber) i, NULL, schema->columns[i - 1].type->oid,
							   -1, 0);
	wider.descriptor = descriptor;
	return make_row_slot(&wider);
}

static void
name_file_in_error(void *arg)
{
	const char **names = arg;

	if (names[1] != NULL)
		errcontext("column \"%s\" of zoned file \"%s\"", names[0], names[1]);
}

static pg_noinline void
check_domain(const TableColumn *column, const Source *source, Datum value, bool isnull)
{
	const char *names[] = {column->name, source != NULL ? source->path : NULL};
	ErrorContextCallback context = {error_context_stack, name_file_in_error, names};

	error_context_stack = &context;
	domain_checks_apply(column->domain_checks, value, isnull);
	error_context_stack = context.previous;
}

void
input_fill_slot(VectorInput *input, ColumnSet *set, uint32 i, TupleTableSlot *slot)
{
	Assert(i < input->count);
	if (set->serial != input->serial)
	{
		for (int k = 0; k < set->count; k++)
			set->vectors[k] = input->column(input, set->columns[k], true);
		set->serial = input->serial;
	}

	for (int k = 0; k < set->count; k++)
	{
		const Vector *vector = set->vectors[k];
		int index = set->columns[k];
		const TableColumn *column = &input->schema->columns[index];
		bool isnull = vector_is_null(vector, i);

		slot->tts_isnull[index] = isnull;
		slot->tts_values[index] = isnull ? 0 : vector_datum(column->type, vector, i);
		if (unlikely(column->domain_checks != NULL))
			check_domain(column, vector->source, slot->tts_values[index], isnull);
	}
}
