/*
 * archive.c
 *	  The steps of zoned_archive() that SQL cannot take.
 *
 * zoned_archive() is in extension/, since most of it is DDL.  It calls _zoned.load() to
 * copy a heap's rows into a stored table.  The heap is dropped afterwards, so we make sure of the
 * copy: what we wrote is verified, and must read back as the rows that went in.
 */
#include "postgres.h"

#include "compat.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_relation.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/regproc.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "catalog/binding.h"
#include "change/modification.h"
#include "commands/sql.h"
#include "write/verify.h"
#include "scan/row_reader.h"
#include "write/key_spec.h"
#include "table/index_maps.h"
#include "write/digest.h"

SQL_FUNCTION(zoned_load);
SQL_FUNCTION(zoned_lock);
SQL_FUNCTION(zoned_raise_barrier);
SQL_FUNCTION(zoned_qualify);
SQL_FUNCTION(zoned_order_by);
SQL_FUNCTION(zoned_index_maps);
SQL_FUNCTION(zoned_advise);

/* The value must not change, so the target's type must be the same or wider. */
static Node *
convert_value(Node *value, Relation source, Relation target, Form_pg_attribute to)
{
	Oid type = exprType(value);
	Node *cast = coerce_to_target_type(NULL, value, type, to->atttypid, to->atttypmod,
									   COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	Node *bare = cast != NULL ? eval_const_expressions(NULL, cast) : NULL;

	while (bare != NULL && (IsA(bare, RelabelType) || IsA(bare, CoerceToDomain)))
		bare = (Node *) (IsA(bare, RelabelType) ? ((RelabelType *) bare)->arg
												: ((CoerceToDomain *) bare)->arg);
	if (cast != value && (bare == NULL || !IsA(bare, Var)) &&
		!(to->atttypmod < 0 && type_widens_to(getBaseType(type), to->atttypid)))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" has type %s in \"%s\", but type %s in \"%s\"",
					   NameStr(to->attname), format_type_with_typemod(type, exprTypmod(value)),
					   RelationGetRelationName(source),
					   format_type_with_typemod(to->atttypid, to->atttypmod),
					   RelationGetRelationName(target)),
				errhint("Alter the type of the target's column first."));
	assign_expr_collations(make_parsestate(NULL), cast);
	return cast;
}

/* Sets *needs_generating if the target has a generated column that the source cannot fill. */
static Node *
value_for(Relation source, Relation target, Form_pg_attribute to, bool *needs_generating)
{
	int number = to->attisdropped ? 0 : attnameAttNum(source, NameStr(to->attname), false);
	Form_pg_attribute from =
		number > 0 ? TupleDescAttr(RelationGetDescr(source), number - 1) : NULL;
	Node *value = NULL;

	if (to->attisdropped || is_virtual_column(to))
		value = NULL;
	else if (to->attgenerated && (from == NULL || !from->attgenerated))
		*needs_generating = true;
	else if (from == NULL)
		value = build_column_default(target, to->attnum);
	else
	{
		value = (Node *) makeVar(1, from->attnum, from->atttypid, from->atttypmod,
								 from->attcollation, 0);
		value = convert_value(expand_virtual_columns(value, source), source, target, to);
	}
	return value != NULL
			   ? (Node *) expression_planner((Expr *) value)
			   : (Node *) makeNullConst(to->attisdropped ? INT4OID : to->atttypid, -1, InvalidOid);
}

static Digest
copy_rows(Relation source, Modification *modification, EState *estate)
{
	Relation target = modification->relation;
	const Schema *schema = schema_from_relation(target);
	ExprContext *context = GetPerTupleExprContext(estate);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(schema->descriptor, &TTSOpsVirtual);
	ResultRelInfo *checked = makeNode(ResultRelInfo);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *row = table_slot_create(source, NULL);
	bool needs_generating = false;
	List *values = NIL;
	Digest digest = {0};
	ProjectionInfo *projection;
	TableScanDesc scan;

	for (int i = 0; i < schema->count; i++)
		values =
			lappend(values, makeTargetEntry((Expr *) value_for(source, target,
															   TupleDescAttr(schema->descriptor, i),
															   &needs_generating),
											(AttrNumber) (i + 1), NULL, false));
	projection = ExecBuildProjectionInfo(values, context, slot, NULL, NULL);
	InitResultRelInfo(checked, target, 0, NULL, 0);

	/* From the first page, since the order of rows is what makes bounds prune. */
	scan = table_beginscan_strat(source, snapshot, 0, NULL, true, false);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		MemoryContext caller;

		CHECK_FOR_INTERRUPTS();
		ResetExprContext(context);
		context->ecxt_scantuple = row;
		(void) ExecProject(projection);
		if (needs_generating)
			ExecComputeStoredGenerated(checked, estate, slot, CMD_INSERT);
		if (schema->descriptor->constr != NULL)
			ExecConstraints(checked, slot, estate);
		if (RelationGetForm(target)->relispartition)
			(void) ExecPartitionCheck(checked, slot, estate, true);

		caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
		digest_row(&digest, schema, slot);
		MemoryContextSwitchTo(caller);
		(void) modification_insert(modification, CMD_NOTHING, slot, false);
	}
	table_endscan(scan);
	UnregisterSnapshot(snapshot);
	ExecDropSingleTupleTableSlot(row);
	ExecDropSingleTupleTableSlot(slot);
	return digest;
}

static void
read_back(Table *table, int64 id, Digest *digest)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "zoned read back", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	RowReader *reader;
	int index = table_list_files(table) - 1;

	while (index > 0 && table_examine_file(table, index)->stored->id != id)
		index--;
	verify_file(file_open(table_examine_file(table, index), OPEN_UNCACHED));
	reader = row_reader_create(table_of_file(table, index), ALL_COLUMNS);
	MemoryContextSwitchTo(reader->row_memory);
	while (row_reader_next(reader))
		digest_row(digest, table->schema, reader->slot);
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(memory);
}

/* Returns the sum of their sizes. */
static WrittenFile
check_files(Relation source, const Modification *modification, Digest written)
{
	Table *table = table_create(modification->relation, NULL);
	WrittenFile total = {0};
	Digest read = {0};
	ListCell *cell;

	foreach(cell, modification->files)
	{
		const WrittenFile *file = lfirst(cell);

		read_back(table, file->id, &read);
		total.rows += file->rows;
		total.bytes += file->bytes;
		total.map_bytes += file->map_bytes;
	}
	table_end(table);
	if (read.rows != written.rows || read.sum != written.sum)
		ereport(ERROR, errcode(ERRCODE_DATA_CORRUPTED),
				errmsg("the archive does not read back as the rows of \"%s\"",
					   RelationGetRelationName(source)));
	return total;
}

/*
 * _zoned.load(target, source, maps, order_by, is_unique).  "maps" and "order_by" may be null, for
 * the target's own.  "is_unique" says that the rows are known to keep to the target's keys.
 */
Datum
zoned_load(PG_FUNCTION_ARGS)
{
	Relation target = open_own_stored_table(PG_GETARG_OID(0), RowExclusiveLock);
	Relation source = open_own_heap(PG_GETARG_OID(1), ShareRowExclusiveLock);
	Caller caller = become_owner(target);
	EState *estate = CreateExecutorState();
	Modification *modification =
		modification_open(target, estate, GetCurrentCommandId(true), maintenance_work_mem);
	Digest written;
	WrittenFile total;

	PreventCommandIfReadOnly("zoned_archive()");
	if (!PG_ARGISNULL(2))
		modification->options.maps = text_argument(fcinfo, 2);
	if (!PG_ARGISNULL(3))
		modification->options.order_by = text_argument(fcinfo, 3);
	if (!PG_ARGISNULL(4) && PG_GETARG_BOOL(4))
		modification->options.unique_key = NULL;
	written = copy_rows(source, modification, estate);
	modification_close(modification);
	CommandCounterIncrement();

	total = check_files(source, modification, written);
	FreeExecutorState(estate);
	resume_as(caller);
	table_close(source, NoLock);
	table_close(target, NoLock);
	return make_result(fcinfo, (Datum[]){UInt64GetDatum(total.rows), UInt64GetDatum(total.bytes),
										 UInt64GetDatum(total.map_bytes)});
}

/* Keeps out migrations and other archives, but no reader or writer.  LOCK TABLE would refuse. */
Datum
zoned_lock(PG_FUNCTION_ARGS)
{
	table_close((PG_GETARG_BOOL(1) ? open_own_stored_table : open_own_zoned_table)(
					PG_GETARG_OID(0), ShareUpdateExclusiveLock),
				NoLock);
	PG_RETURN_VOID();
}

/*
 * The lock lets running statements finish first, and makes new ones take their snapshots after the
 * commit.  So only those that keep a snapshot from one statement to the next get an error.
 */
Datum
zoned_raise_barrier(PG_FUNCTION_ARGS)
{
	Relation relation = open_own_zoned_table(PG_GETARG_OID(0), AccessExclusiveLock);

	PreventCommandIfReadOnly("zoned_archive()");
	storage_raise_barrier(table_storage(relation, NULL), true);
	table_close(relation, NoLock);
	PG_RETURN_VOID();
}

/* A table's name with the schema in which the caller would find it, or else create it. */
Datum
zoned_qualify(PG_FUNCTION_ARGS)
{
	RangeVar *name = makeRangeVarFromNameList(parse_qualified_name(text_argument(fcinfo, 0)));
	Oid table = RangeVarGetRelid(name, NoLock, true);
	Oid schema = OidIsValid(table) ? get_rel_namespace(table) : RangeVarGetCreationNamespace(name);

	PG_RETURN_TEXT_P(cstring_to_text(
		quote_qualified_identifier(get_namespace_name_or_temp(schema), name->relname)));
}

/* An order_by for a heap, in a form that is safe to put in a query. */
Datum
zoned_order_by(PG_FUNCTION_ARGS)
{
	Relation heap = open_own_heap(PG_GETARG_OID(1), AccessShareLock);
	List *keys = parse_order_by(text_argument(fcinfo, 0));
	ListCell *cell;

	foreach(cell, keys)
	{
		OrderKey *key = lfirst(cell);

		key->column = get_attname(RelationGetRelid(heap),
								  find_attribute(RelationGetDescr(heap), key->column), false);
	}
	table_close(heap, NoLock);
	PG_RETURN_TEXT_P(cstring_to_text(order_by_to_text(keys)));
}

Datum
zoned_index_maps(PG_FUNCTION_ARGS)
{
	Relation heap = open_own_heap(PG_GETARG_OID(0), AccessShareLock);
	char *maps = maps_for_indexes(heap);

	table_close(heap, NoLock);
	if (maps == NULL)
		PG_RETURN_NULL();
	return DirectFunctionCall1(jsonb_in, CStringGetDatum(maps));
}

/* _zoned.advise(heap, archive), once the archive has the heap's rows. */
Datum
zoned_advise(PG_FUNCTION_ARGS)
{
	Relation heap = open_own_heap(PG_GETARG_OID(0), AccessShareLock);
	Relation archive = open_own_zoned_table(PG_GETARG_OID(1), AccessShareLock);

	advise_on_indexes(heap, archive);
	table_close(archive, NoLock);
	table_close(heap, NoLock);
	PG_RETURN_VOID();
}
