/*
 * seams.c
 *	  SQL functions for sql/seams.sql, which reach what no user's command does yet.
 *
 * They are linked into the library only when it is built with CHECKS=1.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "plan/quals.h"
#include "scan/scan.h"
#include "store/location.h"
#include "write/writer.h"

SQL_FUNCTION(seams_delete_rows);
SQL_FUNCTION(seams_copy_table);

static DeletedRows deleted_rows;

static DeletedRows
get_deleted_rows(Oid relation, const FileEntry *file)
{
	return deleted_rows;
}

/* Takes a sorted bigint[].  This backend then takes those rows of every file to be deleted. */
Datum
seams_delete_rows(PG_FUNCTION_ARGS)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);
	ArrayType *rows = PG_GETARG_ARRAYTYPE_P_COPY(0);

	MemoryContextSwitchTo(caller);
	deleted_rows = (DeletedRows){ArrayGetNItems(ARR_NDIM(rows), ARR_DIMS(rows)),
								 (const uint64 *) ARR_DATA_PTR(rows)};
	deleted_rows_hook = get_deleted_rows;
	PG_RETURN_VOID();
}

static List *
column_specs(TupleDesc descriptor)
{
	List *specs = NIL;

	for (int i = 0; i < descriptor->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(descriptor, i);
		ColumnSpec *spec = palloc(sizeof(ColumnSpec));

		*spec = (ColumnSpec){NameStr(attribute->attname), i, attribute->atttypid,
							 attribute->atttypmod, attribute->attcollation};
		specs = lappend(specs, spec);
	}
	return specs;
}

/*
 * Takes a zoned table, the stored expression of a CHECK constraint, and the name of a file.
 * Writes the rows that satisfy the expression, without a plan or a slot, and returns their number.
 */
Datum
seams_copy_table(PG_FUNCTION_ARGS)
{
	Relation relation = table_open(PG_GETARG_OID(0), AccessShareLock);
	Expr *qual = expression_planner(stringToNode(text_to_cstring(PG_GETARG_TEXT_PP(1))));
	WriteOptions options = {.location = resolve_location(text_to_cstring(PG_GETARG_TEXT_PP(2))),
							.choose_maps = true};
	Writer *writer = writer_begin(&options, column_specs(RelationGetDescr(relation)));
	Table *table = table_create(relation, GetActiveSnapshot());
	const Vector **vectors = palloc(table->schema->count * sizeof(Vector *));
	ZonedScan *scan;

	table->quals = quals_create(make_ands_implicit(qual), (Scope){1, table->schema}, NULL);
	scan = scan_create(table, NULL);
	while (scan_next_batch(scan))
	{
		scan_finish_filter(scan);
		if (batch_count(scan->batch) == 0)
			continue;
		for (int i = 0; i < table->schema->count; i++)
			vectors[i] = batch_column(scan->batch, i, true);
		writer_add_vectors(writer, vectors, batch_count(scan->batch));
	}
	table_close(relation, NoLock);
	PG_RETURN_INT64((int64) writer_finish(writer).rows);
}
