/*
 * modify.c
 *	  INSERT and COPY into a directory, and the refusal of every other change.
 *
 * A zoned file never changes, so each statement that inserts into a table writes one new file in
 * its directory.  The file appears when the transaction commits.
 */
#include "postgres.h"

#include "compat.h"

#include "executor/executor.h"
#include "parser/parsetree.h"
#include "pgtime.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "catalog/declaration.h"
#include "fdw/callbacks.h"
#include "store/location.h"
#include "write/writer.h"

/* When rows are routed to many partitions, their writers may together grow by this much. */
#define ROUTED_BYTES (128 << 20)

typedef struct Insertion
{
	TableOptions options;
	ModifyTableState *statement; /* may be NULL */
	Writer *writer;	   /* NULL until there is a row, so that no statement leaves an empty file */
	Size memory;	   /* the writer's, when last looked at */
	Size least_memory; /* what shrinking it leaves */
} Insertion;

static _Noreturn void
refuse_change(const char *message, Oid table)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("cannot %s zoned table \"%s\"", message, get_rel_name(table)),
		errdetail("Zoned files never change."),
		errhint(
			"Write the rows to keep with zoned_write(..., overwrite => true), or remove whole files. On a partitioned parent, add a condition that excludes this partition."));
}

static List *
plan_modify(PlannerInfo *root, ModifyTable *plan, Index target, int subplan)
{
	if (plan->operation != CMD_INSERT)
		refuse_change(plan->operation == CMD_DELETE ? "delete from" : "update",
					  planner_rt_fetch(target, root)->relid);
	return NIL;
}

static void
truncate_tables(List *relations, DropBehavior behavior, bool restart_sequences)
{
	refuse_change("truncate", RelationGetRelid((Relation) linitial(relations)));
}

static void
begin_insert(ModifyTableState *node, ResultRelInfo *target)
{
	Insertion *insertion = palloc0(sizeof(Insertion));

	insertion->options = table_options(RelationGetRelid(target->ri_RelationDesc));
	insertion->statement = node;
	if (!insertion->options.writable)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot insert into zoned table \"%s\", which is not writable",
				   RelationGetRelationName(target->ri_RelationDesc)),
			errhint(
				"Make its option file a directory and add the option writable 'true', or write a new file with zoned_write()."));
	target->ri_FdwState = insertion;
}

static void
begin_modify(ModifyTableState *node, ResultRelInfo *target, List *private, int subplan, int flags)
{
	begin_insert(node, target);
}

/* A file's name starts with the time, so that a scan returns files in the order of writing. */
static char *
new_file_path(Relation relation, const char *directory)
{
	TimestampTz now = GetCurrentTimestamp();
	pg_time_t seconds = timestamptz_to_time_t(now);
	LocationKind kind = store_for(directory)->kind_of(directory);
	char moment[32];
	uint32 salt;

	if (kind == LOCATION_FILE || kind == LOCATION_GLOB)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot insert into zoned table \"%s\", because \"%s\" is not a directory",
				   RelationGetRelationName(relation), directory),
			errhint(
				"Each statement adds a file. Move the files into a directory, and make that the table's option file."));

	if (!pg_strong_random(&salt, sizeof(salt)))
		ereport(ERROR, errcode(ERRCODE_INTERNAL_ERROR), errmsg("could not generate a file name"));
	pg_strftime(moment, sizeof(moment), "%Y%m%dT%H%M%S", pg_gmtime(&seconds));
	return join_path(directory, psprintf("%s.%06d-%08x" ZONED_SUFFIX, moment,
										 (int) (now % USECS_PER_SEC), salt));
}

static Writer *
start_file(Relation relation, const TableOptions *table)
{
	Schema *schema = schema_from_relation(relation);
	WriteOptions options = {.location = new_file_path(relation, resolve_location(table->file)),
							.mode = PUBLISH_UNIQUE,
							.choose_maps = table->maps == NULL,
							.maps = table->maps ? parse_maps_text(table->maps) : NIL};
	List *columns = NIL;

	for (int i = 0; i < schema->count; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(relation), i);
		ColumnSpec *column;

		if (schema->columns[i].name == NULL)
			continue;
		column = palloc(sizeof(ColumnSpec));
		*column = (ColumnSpec){name_from_file(schema->columns[i].stored_name), i,
							   attribute->atttypid, attribute->atttypmod, attribute->attcollation};
		columns = lappend(columns, column);
	}
	return writer_begin(&options, columns);
}

/* Shrinks the largest writers until the total fits ROUTED_BYTES, or only one has grown. */
static void
limit_routed_memory(EState *estate, const FdwRoutine *routine)
{
	Insertion *largest = NULL;
	Size total = 0;
	ListCell *cell;

	foreach(cell, estate->es_tuple_routing_result_relations)
	{
		const ResultRelInfo *target = lfirst(cell);
		Insertion *insertion = target->ri_FdwState;

		if (target->ri_FdwRoutine == NULL || insertion == NULL ||
			target->ri_FdwRoutine->ExecForeignInsert != routine->ExecForeignInsert ||
			insertion->memory <= insertion->least_memory)
			continue;
		total += insertion->memory - insertion->least_memory;
		if (largest == NULL || insertion->memory > largest->memory)
			largest = insertion;
	}
	if (total <= ROUTED_BYTES || total == largest->memory - largest->least_memory)
		return;

	writer_shrink(largest->writer);
	largest->memory = largest->least_memory = writer_memory(largest->writer);
	limit_routed_memory(estate, routine);
}

/* A row that an update moves here from another partition answers to the policies for UPDATE. */
static WCOKind
policy_kind(const ModifyTableState *statement)
{
	if (statement != NULL && (statement->operation == CMD_UPDATE ||
							  (statement->operation == CMD_MERGE && merge_is_updating(statement))))
		return WCO_RLS_UPDATE_CHECK;
	return WCO_RLS_INSERT_CHECK;
}

static TupleTableSlot *
insert_row(EState *estate, ResultRelInfo *target, TupleTableSlot *slot, TupleTableSlot *plan_slot)
{
	Insertion *insertion = target->ri_FdwState;
	Relation relation = target->ri_RelationDesc;

	/* The executor expects a foreign table's remote server to check these, so we must. */
	if (target->ri_WithCheckOptions != NIL)
		ExecWithCheckOptions(policy_kind(insertion->statement), target, slot, estate);
	if (RelationGetDescr(relation)->constr != NULL)
		ExecConstraints(target, slot, estate);
	if (RelationGetForm(relation)->relispartition)
		(void) ExecPartitionCheck(target, slot, estate, true);

	if (insertion->writer == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(estate->es_query_cxt);

		insertion->writer = start_file(relation, &insertion->options);
		MemoryContextSwitchTo(caller);
	}
	writer_add_row(insertion->writer, slot);

	if (target->ri_RootResultRelInfo != NULL &&
		writer_memory(insertion->writer) != insertion->memory)
	{
		insertion->memory = writer_memory(insertion->writer);
		limit_routed_memory(estate, target->ri_FdwRoutine);
	}
	return slot;
}

static void
end_insert(EState *estate, ResultRelInfo *target)
{
	Insertion *insertion = target->ri_FdwState;

	if (insertion != NULL && insertion->writer != NULL)
		(void) writer_finish(insertion->writer);
	target->ri_FdwState = NULL;
}

void
set_modify_callbacks(FdwRoutine *routine)
{
	routine->PlanForeignModify = plan_modify;
	routine->BeginForeignModify = begin_modify;
	routine->BeginForeignInsert = begin_insert;
	routine->ExecForeignInsert = insert_row;
	routine->EndForeignModify = end_insert;
	routine->EndForeignInsert = end_insert;
	routine->ExecForeignTruncate = truncate_tables;
}
