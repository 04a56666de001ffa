/*
 * key_search.c
 *	  Finds a stored table's rows that have some unique keys, whoever has written them.
 *
 * There is no index.  We scan for "a = ANY ($1) AND b = ANY ($2)", so that the maps rule out most
 * rows, and compare the keys of those that are left.  As an index would, we also find rows that
 * have not been committed, and those whose deletion has not.
 */
#include "postgres.h"

#include "compat.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/params.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "change/conflicts.h"
#include "change/key_search.h"
#include "plan/quals.h"
#include "store/file_list.h"

/*
 * A longer list is left out if its type has no kernel, since each row would go through all of it.
 */
#define SHORT_LIST 64

struct KeySearch
{
	const KeySet *keys;
	RowReader *reader;
	ParamListInfo lists; /* one for each column; its type is invalid if the column has no qual */
};

/*
 * The snapshot comes first.  A file that is removed after it stays in the list, since we may have
 * missed the one that took its rows.
 */
static List *
list_possible_files(Relation relation, bool of_others)
{
	Snapshot now = RegisterSnapshot(GetLatestSnapshot());
	Storage *storage = table_storage(relation, NULL);
	List *files;
	ListCell *cell;

	storage->snapshot = storage_whole_history(storage);
	files = file_list_history(storage);
	foreach(cell, files)
	{
		const StoredFile *file = ((FileEntry *) lfirst(cell))->stored;

		if ((of_others && TransactionIdIsCurrentTransactionId(file->xmin)) ||
			(TransactionIdIsValid(file->xmax) && (TransactionIdIsCurrentTransactionId(file->xmax) ||
												  !XidInMVCCSnapshot(file->xmax, now))))
			files = foreach_delete_current(files, cell);
	}
	UnregisterSnapshot(now);
	return files;
}

/* NULL if the column's values cannot be put in an array. */
static Expr *
make_qual(const Schema *schema, const KeyColumn *column, int number, Oid *array_type)
{
	Form_pg_attribute attribute = TupleDescAttr(schema->descriptor, column->number - 1);
	ScalarArrayOpExpr *qual = makeNode(ScalarArrayOpExpr);
	Param *list = makeNode(Param);
	Expr *value = (Expr *) makeVar(1, column->number, attribute->atttypid, attribute->atttypmod,
								   column->collation, 0);
	Oid type;
	Oid other;

	op_input_types(column->type->eq_opr, &type, &other);
	if (get_typtype(type) == TYPTYPE_PSEUDO)
		type = column->type->type_id;
	*array_type = get_array_type(type);
	if (!OidIsValid(*array_type))
		return NULL;
	if (type != attribute->atttypid)
		value = (Expr *) makeRelabelType(value, type, -1, column->collation, COERCE_IMPLICIT_CAST);

	list->paramkind = PARAM_EXTERN;
	list->paramid = number;
	list->paramtype = *array_type;
	list->paramtypmod = -1;
	list->paramcollid = column->collation;
	qual->opno = column->type->eq_opr;
	qual->opfuncid = column->type->eq_opr_finfo.fn_oid;
	qual->useOr = true;
	qual->inputcollid = column->collation;
	qual->args = list_make2(value, list);
	return (Expr *) qual;
}

KeySearch *
key_search_create(Relation relation, const KeySet *keys, bool of_others)
{
	KeySearch *search = palloc(sizeof(KeySearch));
	Table *table = table_create(relation, NULL);
	Bitmapset *attributes = NULL;
	List *quals = NIL;

	*search = (KeySearch){keys, .lists = makeParamList(keys->ncolumns)};
	for (int i = 0; i < keys->ncolumns; i++)
	{
		const KeyColumn *column = &keys->columns[i];
		ParamExternData *list = &search->lists->params[i];
		Expr *qual = NULL;

		*list = (ParamExternData){0};
		attributes =
			bms_add_member(attributes, column->number - FirstLowInvalidHeapAttributeNumber);
		if (table->schema->columns[column->number - 1].type->form < FORM_ARRAY ||
			list_length(keys->values) <= SHORT_LIST)
			qual = make_qual(table->schema, column, i + 1, &list->ptype);
		if (qual != NULL)
			quals = lappend(quals, qual);

		/* A deleted row need not satisfy them. */
		table->schema->columns[column->number - 1].domain_checks = NULL;
	}

	table->quals = quals_create(quals, (Scope){1, table->schema}, NULL);
	table_set_files(table, list_possible_files(relation, of_others));
	search->reader = row_reader_create(table, attributes);
	eval_context_executor(search->reader->scan->context)->ecxt_param_list_info = search->lists;
	return search;
}

static void
fill_list(const KeySet *keys, int position, ParamExternData *list)
{
	const TypeCacheEntry *type = keys->columns[position].type;
	Datum *values = palloc(list_length(keys->values) * sizeof(Datum));
	ListCell *cell;

	foreach(cell, keys->values)
		values[foreach_current_index(cell)] = ((KeyValue *) lfirst(cell))->values[position];
	list->value = PointerGetDatum(construct_array(values, list_length(keys->values),
												  get_element_type(list->ptype), type->typlen,
												  type->typbyval, type->typalign));
	pfree(values);
}

static Findings
examine_row(const StoredFile *file, uint64 row)
{
	Findings findings = {ROWS_FREE};
	RowSet rows = {0};

	bit_set(rows.bits, row % STRETCH_ROWS);
	storage_lock(file->storage, STORAGE_MUTEX, ExclusiveLock);
	examine_deletions(&findings, file, row / STRETCH_ROWS, &rows);
	if (findings.state <= ROWS_BUSY)
		examine_entry(&findings, file);
	storage_unlock(file->storage, STORAGE_MUTEX, ExclusiveLock);
	return findings;
}

KeyMatch
key_search_run(KeySearch *search)
{
	RowReader *reader = search->reader;

	for (int i = 0; i < search->keys->ncolumns; i++)
		if (OidIsValid(search->lists->params[i].ptype))
			fill_list(search->keys, i, &search->lists->params[i]);

	scan_restart(reader->scan);
	while (row_reader_next(reader))
	{
		const StoredFile *file = reader->scan->file->file->entry.stored;
		MemoryContext caller = MemoryContextSwitchTo(reader->row_memory);
		Findings findings = {ROWS_DELETED};

		if (!key_has_null(search->keys, reader->slot) && key_set_has(search->keys, reader->slot))
			findings = examine_row(file, row_reader_row(reader));
		MemoryContextSwitchTo(caller);
		if (findings.state != ROWS_DELETED && findings.state != ROWS_DELETED_BY_US)
			return (KeyMatch){reader->slot, file->xmin, findings.blocker,
							  findings.state == ROWS_MOVED};
	}
	return (KeyMatch){0};
}
